"""How long a Markov chain remembers where it was."""

import numpy as np
from scipy import fft

from starlord_like.arrays import Array


def autocorrelation(chain: Array) -> Array:
    """By lag and parameter, for a chain shaped (step, walker, parameter).

    Deviations are from the mean of all walkers. emcee's own estimate uses each walker's mean, and so cannot
    see walkers that stay in different peaks.
    """
    deviations = chain - chain.mean(axis=(0, 1))
    length = fft.next_fast_len(2 * len(chain), real=True)
    spectra = (fft.rfft(deviations[..., i], length, axis=0) for i in range(chain.shape[2]))
    power = np.stack([(spectrum.real**2 + spectrum.imag**2).sum(axis=1) for spectrum in spectra], axis=1)
    covariance = fft.irfft(power, length, axis=0)[: len(chain)]
    return covariance / covariance[0]


def autocorrelation_time(chain: Array) -> float:
    """The largest over the parameters, each summed up to the first lag past five times itself (Sokal 1997)."""
    times = 2 * np.cumsum(autocorrelation(chain), axis=0) - 1
    past = np.arange(len(chain))[:, None] >= 5 * times
    past[-1] = True
    return float(max(np.take_along_axis(times, past.argmax(axis=0)[None], axis=0).max(), 1))
