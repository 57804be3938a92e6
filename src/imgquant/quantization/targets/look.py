"""How a result looks over all of its frames. A still picture is a single frame."""

from collections.abc import Sequence
from functools import cached_property, lru_cache

import numpy as np

from imgquant.formats.profiles import srgb_pixels
from imgquant.model import Picture, Pixels, frames_of
from imgquant.pixels.metrics import image_sse
from imgquant.quantization.remapping import Remapped
from imgquant.quantization.subject import cut_out, find_subject
from imgquant.quantization.targets.judge import Judge, Scores, distortion_at

# The worst frames of one result are mostly the worst of the next. Among this many of them, we
# usually find its greatest distortion, and seldom miss it by more than a tenth.
SCREENED_FRAMES = 10


class Originals:
    """The frames that results are compared with."""

    def __init__(self, pictures: Sequence[Picture], sample: Originals | None = None) -> None:
        self.pictures = pictures
        self.judge = lru_cache(1)(lambda frame: _judge_of(pictures[frame]))
        # The numbers of the frames that have been judged, the worst first. A sample shares these.
        self.ranking: list[int] = sample.ranking if sample else []

    def put_first(self, distortions: dict[int, float]) -> None:
        """Move some frames to the front of the ranking, in the order of their distortions."""
        others = [frame for frame in self.ranking if frame not in distortions]
        self.ranking[:] = sorted(distortions, key=lambda frame: -distortions[frame]) + others


class Look:
    """The measures of one result. Each frame is judged once, and only on demand."""

    def __init__(self, originals: Originals, remapped: Remapped, dithered: bool) -> None:
        self._originals, self._dithered = originals, dithered
        self._entries, self._mse = remapped.entries, remapped.mse
        self._frames = frames_of(remapped.indices)
        # These are by the number of the frame.
        self._guards: dict[int, float] = {}
        self._scores: dict[int, Scores] = {}
        self._distortions: dict[int, float] = {}

    @cached_property
    def subject_error(self) -> float:
        """The mean squared error of the worst frame, without any wide margin."""
        return max(map(self._subject_error_of, range(len(self._frames))))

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

        Judging takes long, so it stops as soon as the verdict is known to be over the `limit`.
        """
        worst = self.screened_distortion(limit)
        for frame in self._originals.ranking:
            if worst > limit:
                break
            worst = max(worst, self._distortion_of(frame, limit))
        self._originals.put_first(self._distortions)
        return worst

    def screened_distortion(self, limit: float) -> float:
        """A lower bound on `distortion`, from the frames that were worst in earlier results.

        The first result is judged whole, to find out which those are.
        """
        judged, suspects = list(self._distortions), self._originals.ranking[:SCREENED_FRAMES]
        frames = judged or suspects or range(len(self._frames))
        worst = max(self._distortion_of(frame, limit) for frame in frames)
        self._originals.put_first(self._distortions)
        return worst

    def _distortion_of(self, frame: int, limit: float) -> float:
        distortion = self._guards_of(frame)
        if distortion <= limit:
            distortion = max(distortion, distortion_at(self._scores_of(frame).with_subject))
        self._distortions[frame] = distortion
        return distortion

    def _subject_error_of(self, frame: int) -> float:
        picture = self._originals.pictures[frame]
        subject = find_subject(picture.reference)
        if subject is None and len(self._frames) == 1:
            return self._mse
        pixels = cut_out(picture.reference, subject)
        sse = image_sse(pixels, self._entries, cut_out(self._frames[frame], subject))
        return (sse + picture.rounding_error) / max(1, 3 * int(np.count_nonzero(pixels)))

    def _guards_of(self, frame: int) -> float:
        if frame not in self._guards:
            self._guards[frame] = self._originals.judge(frame).guard_distortion(
                self._entries, self._frames[frame], self._subject_error_of(frame), self._dithered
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
