"""Weigh a questioned signature against one enrolled person."""

import copy
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from edge.arrays import Array, Box, Ink
from edge.features import canvas
from edge.features.elastic import pooled
from edge.hopfield.recall import pattern_of
from edge.inference import Network, shipped
from edge.judges.odds import Thresholds
from edge.judges.signature.caution import odds_by
from edge.judges.signature.evidence import FEATURES, Profile
from edge.judges.signature.rates import thresholds_for
from edge.judges.signature.selection import in_use
from edge.judges.signature.traits import Traits, restored, traits_of, traits_version
from edge.page.ink.crop import is_signature
from edge.page.reference import from_image, to_image
from edge.page.sheet import Lifted
from edge.store.calibrations import Calibrations
from edge.store.gallery import Gallery, Template
from edge.strictness import DEFAULT_STRICTNESS, Strictness
from edge.verdict import Outcome

MISFIT = -0.75  # log10 odds from which a signature is not even loosely a person's, whatever the strictness
SHORTLIST = 10
# The descriptor distance that parts two writings of one signature, even forged, from unrelated ones.
UNRELATED = 0.5
# `Weighing.unlikeness` stays below this for nine in ten skilled forgeries, and for few strangers' signatures.
IMITATION = 0.5
_RECALLED = FEATURES.index("hopfield: share of references")


@dataclass(eq=False)
class Questioned:
    """A signature as it is judged: mended, and turned upright."""

    box: Box
    ink: Ink
    dpi: float | None
    upright: bool = False

    @classmethod
    def of(cls, lifted: Lifted) -> Questioned:
        return cls(lifted.box, *restored(lifted.ink, lifted.dpi, lifted.lost), lifted.upright)

    @cached_property
    def traits(self) -> Traits:
        return traits_of(self.ink, self.dpi)

    @cached_property
    def other_ways_up(self) -> list[Questioned]:
        return [Questioned(self.box, np.ascontiguousarray(np.rot90(self.ink, turns)), self.dpi) for turns in (2, 1, 3)]

    def image(self) -> bytes:
        return to_image(self.ink, self.dpi)


@dataclass(frozen=True)
class EnrolledPerson:
    name: str
    ids: tuple[int, ...]
    profile: Profile

    @property
    def signs_several_ways(self) -> bool:
        """Most of the references are unrelated to each other, so yet another way would be no surprise."""
        apart = self.profile.among[..., 0][np.triu_indices(len(self.ids), 1)]
        return bool((apart > UNRELATED).sum() > len(apart) / 2)


@dataclass(frozen=True)
class Comparison:
    questioned: Questioned
    person: EnrolledPerson
    log10_lr: float
    features: Array
    distances: Array  # to each reference
    thresholds: Thresholds

    @property
    def outcome(self) -> Outcome:
        outcome = self.thresholds.of_claim(self.log10_lr)
        return "review" if outcome == "suspect" and self.person.signs_several_ways else outcome

    @property
    def unlikeness(self) -> float:
        """How far it is from being even an imitation. A forger gets the outline right, which Hopfield recall sees."""
        return float(self.distances.min() - 0.4 * np.clip(self.features[_RECALLED], -0.2, 0.5))

    @property
    def fits(self) -> bool:
        """Loosely: it may well be this person's."""
        return bool(self.log10_lr > MISFIT and self.distances.min() < UNRELATED)


def template_of(image: bytes) -> Template:
    """A reference that is no signature gets an empty body, and is never compared with anything."""
    ink, dpi = from_image(image)
    traits = traits_of(ink, dpi)
    key = pooled(traits.cells)
    if not is_signature(ink):
        return Template(np.zeros_like(key).tobytes(), b"")
    return Template(key.tobytes(), traits.to_bytes())


@lru_cache(maxsize=2)
def _site_network(onnx: bytes) -> Network:
    return Network(onnx)


def _outline_distance(pattern: Array, person: EnrolledPerson) -> float:
    return float(np.bitwise_count(person.profile.patterns ^ pattern).sum(1).mean())


class SignatureScorer:
    def __init__(self, gallery: Gallery) -> None:
        self.gallery, self.calibrations = gallery, Calibrations(gallery.people, traits_version())
        self._profile = lru_cache(maxsize=48)(self._load)
        self._strictness = DEFAULT_STRICTNESS

    def at(self, strictness: Strictness) -> SignatureScorer:
        """The same references and models, judged by this strictness."""
        other = copy.copy(self)
        other._strictness = strictness
        return other

    def thresholds(self) -> Thresholds:
        return thresholds_for(self.network(), self._strictness)

    def network(self) -> Network:
        onnx = self.calibrations.current()
        return _site_network(onnx) if onnx else shipped("signature-decision")

    def _load(self, name: str, ids: tuple[int, ...]) -> EnrolledPerson | None:
        templates = self.gallery.templates(name)
        signed = self.gallery.days(name)
        usable = [id_ for id_, template in templates.items() if template.body and id_ in signed]
        if not usable:
            return None
        keys = np.array([np.frombuffer(templates[id_].key, np.int8) for id_ in usable])
        chosen = [usable[index] for index in in_use(keys, [signed[id_] for id_ in usable])]
        references = [Traits.from_bytes(templates[id_].body) for id_ in chosen]
        return EnrolledPerson(name, tuple(chosen), Profile(references, days=len({signed[id_] for id_ in chosen})))

    def enrolled(self, name: str) -> EnrolledPerson | None:
        return self._profile(name, self.gallery.ids(name))

    def log10_lr(self, features: Array) -> float:
        return float(odds_by(self.network(), features[None])[0])

    def compare(self, questioned: Questioned, person: EnrolledPerson) -> Comparison:
        features, distances = person.profile.evidence(questioned.traits)
        return Comparison(questioned, person, self.log10_lr(features), features, distances, self.thresholds())

    def compare_any_way_up(self, questioned: Questioned, person: EnrolledPerson) -> Comparison:
        """A crop has no print to tell which way is up, so where nothing fits, the outline may suggest a turn."""
        weighing = self.compare(questioned, person)
        if weighing.fits or questioned.upright:
            return weighing
        frame = canvas.frame_of(questioned.ink)
        drawn = canvas.project(questioned.ink, frame)
        patterns = [pattern_of(np.ascontiguousarray(np.rot90(drawn, turns))) for turns in (2, 1, 3)]
        apart = [_outline_distance(pattern, person) for pattern in patterns]
        tall = frame.across > frame.along
        upright = _outline_distance(questioned.traits.pattern, person)
        turned = [
            self.compare(other, person)
            for other, distance, sideways in zip(questioned.other_ways_up, apart, (False, True, True), strict=True)
            if distance < 0.8 * upright or (sideways and tall)
        ]
        # Only a turn that fits counts: the best of several misfits would flatter a forgery.
        return max([weighing, *(w for w in turned if w.fits)], key=lambda w: w.log10_lr)

    def search(self, questioned: Questioned) -> list[Comparison]:
        """Against the people whose references look nearest, best first."""

        def shortlist(signature: Questioned) -> list[Comparison]:
            people = map(self.enrolled, self.gallery.nearest(pooled(signature.traits.cells), SHORTLIST))
            return sorted((self.compare(signature, p) for p in people if p), key=lambda weighing: -weighing.log10_lr)

        if not self.gallery.size():
            return []
        found = shortlist(questioned)
        if not questioned.upright and not any(weighing.fits for weighing in found):
            for other in questioned.other_ways_up:
                nearest = self.enrolled(self.gallery.nearest(pooled(other.traits.cells), 1)[0])
                if nearest and self.compare(other, nearest).fits:
                    return shortlist(other)
        return found

    def is_staff(self, questioned: Questioned, better_than: float, besides: list[str]) -> bool:
        """Whether a clerk wrote it. The rival is a customer, not a forger, so a loose fit is enough."""
        staff = [self.enrolled(name) for name in self.gallery.people.staff() if name not in besides]
        weighings = (self.compare(questioned, clerk) for clerk in staff if clerk)
        return any(weighing.fits and weighing.log10_lr > better_than for weighing in weighings)
