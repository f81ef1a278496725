"""Tables, figures and HTML, drawn from records."""
