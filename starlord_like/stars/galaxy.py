"""Where stars are, along one line of sight."""

import math

from starlord_like.stars.setup import PriorList

# The share near the Sun, and the scale height and length in pc, of the thin and the thick disc (Jurić et al. 2008).
_DISCS = (1.0, 300, 2600), (0.12, 900, 3600)
_HALO_SHARE, _HALO_LENGTH = 0.005, 4000  # its power law, as an exponential
_LONGEST = 1350  # pc, the scale of the prior without a direction. Dust and the disc's end see to that.


def distance_prior(ra: float, dec: float) -> PriorList:
    """Each part's density falls exponentially along the line, so its distances have a gamma distribution."""
    import erfa

    longitude, latitude = erfa.icrs2g(math.radians(ra), math.radians(dec))
    upward, inward = abs(math.sin(latitude)), math.cos(latitude) * math.cos(longitude)
    rates = [(share, max(upward / height - inward / length, 1 / _LONGEST)) for share, height, length in _DISCS]
    rates.append((_HALO_SHARE, 1 / _HALO_LENGTH))
    total = sum(share / rate**3 for share, rate in rates)
    parts = ((float(f"{share / rate**3 / total:.3g}"), ["gamma", 3, float(f"{rate:.3g}")]) for share, rate in rates)
    return ["mixture", *(item for part in parts for item in part)]
