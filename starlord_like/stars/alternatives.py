"""Youth and an unseen companion: the two things that make a star look older than it is."""

import math
from typing import NamedTuple

import numpy as np

from starlord_like.arrays import Array
from starlord_like.posterior.posterior import Posterior
from starlord_like.posterior.records import Flag
from starlord_like.stars.priors import OLDEST, YOUNGEST
from starlord_like.stars.states import contracting_among, some_draws

PAIR_LIGHT = 0.15  # a companion counts once it gives this share of the light
YOUNG_AGE = 0.1  # Gyr; a star counts as young if it is also still contracting
LIVE_PAIR, LIVE_YOUTH = 0.35, 0.1  # the probabilities from which each is a live alternative
ONLY_YOUNG = {"log_age": ["exp10_uniform", YOUNGEST, YOUNG_AGE * 1e9]}
_PRIOR_OF_YOUTH = (YOUNG_AGE * 1e9 - YOUNGEST) / (OLDEST - YOUNGEST)
_ANCIENT, _DWARF_LOG_G, _DISC_FEH = 8.5, 3.8, -0.5  # Gyr; cgs; dex
_ALLOWED = 0.03  # the Bayes factor from which the data allow youth, however rare it is
_YOUNG = f"young (under {YOUNG_AGE:g} Gyr) and still contracting"


class Kind(NamedTuple):
    """What the star may be, and the draws in which it is that."""

    probability: float
    posterior: Posterior
    members: Array
    is_pair: bool = False

    def __str__(self) -> str:
        forms = {"mass": "{:.3g} Msun", "radius": "{:.3g} Rsun", "age": "{:.2g} Gyr"}
        forms |= {"q": "mass ratio {:.2f}"} if self.is_pair else {}
        medians = (
            form.format(np.median(some_draws(self.posterior, name)[self.members])) for name, form in forms.items()
        )
        return f"{_share(self.probability)}: {', '.join(medians)}"


class Alternatives(NamedTuple):
    """What is said of them."""

    chances: dict[str, float]
    finding: str
    flag: Flag | None


def looks_ancient(posterior: Posterior) -> bool:
    """A dwarf of the disc gets a great age by being too bright, as a young one is. Draws are too few to show that."""
    least = {"age": _ANCIENT, "log_g": _DWARF_LOG_G, "feh": _DISC_FEH}
    return all(np.mean(some_draws(posterior, name) > bound) > 0.5 for name, bound in least.items())


def youth_by_evidence(if_young: Posterior, whole: Posterior) -> Kind:
    """From the fits with and without the prior `ONLY_YOUNG`."""
    young = _kind(if_young, _is_young(if_young))
    log_share = (if_young.log_evidence or 0.0) - (whole.log_evidence or 0.0) + math.log(_PRIOR_OF_YOUTH)
    return young._replace(probability=young.probability * math.exp(min(log_share, 0)))


def young_or_binary(
    posterior: Posterior, tested: Kind | None, *, has_young_models: bool, is_age_known: bool, is_pairing_known: bool
) -> Alternatives:
    """`tested` is the result of `youth_by_evidence`, where that was needed."""
    is_young = _is_young(posterior)
    is_pair = np.zeros_like(is_young)
    young = tested or _kind(posterior, is_young)
    chances, kinds = {"p_young": young.probability}, {_YOUNG: young}
    words = [f"{_YOUNG}: {_share(young.probability) if has_young_models else 'not weighed by these models'}"]
    if "companion_light" in posterior.unlisted:
        is_pair = some_draws(posterior, "companion_light") > PAIR_LIGHT
        chances["p_binary"] = float(is_pair.mean())
        words.append(f"an unresolved pair: {_share(chances['p_binary'])}")
        kinds["an older, unresolved pair"] = _kind(posterior, is_pair & ~is_young, is_pair=True)
    kinds["single and older" if len(kinds) > 1 else "older"] = _kind(posterior, ~is_young & ~is_pair)

    least = _ALLOWED * _PRIOR_OF_YOUTH if tested else LIVE_YOUTH
    advice = {
        "age_min or age_max for its age": least < young.probability < 1 - LIVE_YOUTH and not is_age_known,
        "--prior q=0 for a single star": is_pair.mean() > LIVE_PAIR and not is_pairing_known,
    }
    flag = None
    if known := ", and ".join(text for text, is_live in advice.items() if is_live):
        options = "; ".join(f"{name} ({kind})" for name, kind in kinds.items() if kind.probability)
        advised = f"These chances rest on the priors. If you know more, give {known}."
        flag = Flag("young_or_binary", f"The data allow a star that is {options}. {advised}")
    return Alternatives(chances, f"Chance that it is {'; '.join(words)}.", flag)


def _is_young(posterior: Posterior) -> Array:
    return contracting_among(some_draws(posterior, "age") < YOUNG_AGE, posterior)


def _kind(posterior: Posterior, members: Array, *, is_pair: bool = False) -> Kind:
    return Kind(float(members.mean()), posterior, members, is_pair)


def _share(probability: float) -> str:
    if probability == 0:
        return "under 0.1%"  # no draw had it
    return f"{probability:.0%}" if probability > 0.01 else f"{100 * probability:.1g}%"
