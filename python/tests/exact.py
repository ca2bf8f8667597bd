"""A reference for training mixtures."""

from hmmlearn.hmm import GMMHMM


class ExactGMMHMM(GMMHMM):
    """hmmlearn 0.3.3 takes a component's covariance about its old mean, and EM about its new one."""

    def _do_mstep(self, stats):
        old = self.means_.copy()
        super()._do_mstep(stats)
        shift = self.means_ - old
        is_full = self.covariance_type == "full"
        self.covars_ -= shift[..., None] * shift[..., None, :] if is_full else shift**2
