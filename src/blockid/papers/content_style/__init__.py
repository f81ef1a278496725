"""Contrastive learning isolates content from style.

The paper is by von Kügelgen, Sharma, Gresele, Brendel, Schölkopf, Besserve and Locatello (NeurIPS
2021). ``published.csv`` holds its table cells: means and standard deviations over three seeds.
"""

from blockid.discovery import lazy_paper

__getattr__ = lazy_paper(__name__)
