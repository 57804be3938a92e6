"""How a result looks over all of its frames. A still picture is a single frame."""

from collections.abc import Sequence
from functools import cached_property, lru_cache

import numpy as np

from imgquant.formats.profiles import srgb_pixels
from imgquant.model import Floats, Picture, Pixels, frames_of
from imgquant.pixels.metrics import image_sse
from imgquant.quantization.remapping import Remapped
from imgquant.quantization.subject import cut_out, find_subject
from imgquant.quantization.targets.judge import Judge, Scores, distortion_at

LEAST_JUDGED_FRAMES = 6  # With fewer, a result that fails would not tell by how much.


class Originals:
    """The frames that results are compared with."""

    def __init__(self, pictures: Sequence[Picture], sample: "Originals | None" = None) -> None:
        self.pictures, self._sample = pictures, sample
        self.judge = lru_cache(1)(lambda frame: _judge_of(pictures[frame]))

    @cached_property
    def distortions(self) -> Floats:
        """Each frame's distortion when it was last judged, or else on the sample."""
        return self._sample.distortions.copy() if self._sample else np.zeros(len(self.pictures))


class Look:
    """The measures of one result. Each frame is judged once, and only on demand."""

    def __init__(self, originals: Originals, remapped: Remapped, dithered: bool) -> None:
        self._originals, self._dithered = originals, dithered
        self._entries, self._mse = remapped.entries, remapped.mse
        self._frames = frames_of(remapped.indices)
        self._guards: dict[int, float] = {}  # These and the scores are by the number of the frame.
        self._scores: dict[int, Scores] = {}

    @cached_property
    def subject_errors(self) -> list[float]:
        """The mean squared error of each frame, without any wide margin."""
        errors = []
        for picture, indices in zip(self._originals.pictures, self._frames, strict=True):
            subject = find_subject(picture.reference)
            if subject is None and len(self._frames) == 1:
                return [self._mse]
            pixels = cut_out(picture.reference, subject)
            sse = image_sse(pixels, self._entries, cut_out(indices, subject))
            samples = max(1, 3 * int(np.count_nonzero(pixels)))
            errors.append((sse + picture.rounding_error) / samples)
        return errors

    @property
    def score(self) -> float:
        """The SSIMULACRA 2 score of the worst frame."""
        return min(self._scores_of(frame).whole for frame in range(len(self._frames)))

    @cached_property
    def flaws(self) -> float:
        """By this, the results within a budget are ranked.

        It adds the worst distortions by the guards and by the score. If it took the greater of the
        two, as a floor does, a little less banding would outweigh any loss of score.
        """
        frames = range(len(self._frames))
        each = [
            (self._guards_of(n), distortion_at(self._scores_of(n).with_subject)) for n in frames
        ]
        return float(np.max(each, axis=0).sum())

    def distortion(self, limit: float) -> float:
        """The judge's verdict on the worst frame, which is 1 at a quality of 80.

        Judging takes long, so it begins with the frames that were worst before. Once it has seen a
        few, it stops at any that is over the `limit`.
        """
        worst, known = 0.0, self._originals.distortions
        for seen, frame in enumerate(np.argsort(-known, kind="stable").tolist(), 1):
            known[frame] = self._guards_of(frame)
            if known[frame] <= limit:
                known[frame] = max(known[frame], distortion_at(self._scores_of(frame).with_subject))
            if (worst := max(worst, known[frame])) > limit and seen >= LEAST_JUDGED_FRAMES:
                break
        return worst

    def _guards_of(self, frame: int) -> float:
        if frame not in self._guards:
            self._guards[frame] = self._originals.judge(frame).guard_distortion(
                self._entries, self._frames[frame], self.subject_errors[frame], self._dithered
            )
        return self._guards[frame]

    def _scores_of(self, frame: int) -> Scores:
        if not self._mse:  # The metric's own rounding would leave a lossless result short of 100.
            return Scores(100.0, 100.0)
        if frame not in self._scores:
            judge = self._originals.judge(frame)
            self._scores[frame] = judge.scores(self._entries, self._frames[frame])
        return self._scores[frame]


def _judge_of(picture: Picture) -> Judge:
    def as_shown(colors: Pixels) -> Pixels:
        return srgb_pixels(colors[None], picture.appearance).ravel()

    return Judge(picture.reference, as_shown)
