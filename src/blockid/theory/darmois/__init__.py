r"""The Darmois construction: the triangular map that makes any density uniform.

Coordinate :math:`i` of the map is a conditional distribution function,

.. math:: d_i(c) = P(C_i \le c_i \mid c_1, \dots, c_{i-1})

(von Kügelgen et al., Eq. 24). Four forms share the interface of :class:`DarmoisMap`.

>>> d = GaussianDarmois([[1.0, 0.8], [0.8, 1.0]])
>>> d.forward([[0.0, 0.0]]).tolist()
[[0.5, 0.5]]
"""

from blockid.theory.darmois.base import DarmoisMap
from blockid.theory.darmois.gaussian import GaussianDarmois, MixtureDarmois
from blockid.theory.darmois.learned import LearnedDarmois
from blockid.theory.darmois.quadrature import QuadratureDarmois

__all__ = ["DarmoisMap", "GaussianDarmois", "LearnedDarmois", "MixtureDarmois", "QuadratureDarmois"]
