"""Many runs at once: plans, their costs, and the clusters that compute them."""
