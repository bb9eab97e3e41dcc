"""Compare a questioned signature with one enrolled person, or search for its writer among all."""

import copy
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Self

import numpy as np

from edge.arrays import Array, Box, Ink
from edge.features import canvas
from edge.features.elastic import pooled
from edge.hopfield.recall import pattern_of
from edge.inference import Network, shipped
from edge.judges.odds import Thresholds
from edge.judges.signature.caution import odds_by
from edge.judges.signature.evidence import Profile, outline_recalled
from edge.judges.signature.rates import thresholds_for
from edge.judges.signature.selection import in_use
from edge.judges.signature.traits import Traits, restored, traits_of, traits_version
from edge.page.reference import to_image
from edge.page.sheet import Lifted
from edge.store.calibrations import Calibrations
from edge.store.gallery import Gallery
from edge.strictness import DEFAULT_STRICTNESS, Strictness
from edge.verdict import Outcome

MISFIT = -0.75  # log10 odds from which a signature is not even loosely a person's, whatever the strictness
# The descriptor distance that parts two writings of one signature, even forged, from unrelated ones.
UNRELATED = 0.5
# `Comparison.unlikeness` stays below this for nine in ten skilled forgeries, and for few strangers' signatures.
IMITATION = 0.5
RECALL_WEIGHT = 0.4  # in `Comparison.unlikeness`, of the share of the outline that is recalled from the references
SHORTLIST = 10  # people whom a search compares in full
CACHED_PEOPLE = 48
QUARTER_TURNS = (2, 1, 3)  # in which a crop may lie, the likeliest first
CLEARLY_NEARER = 0.8  # a turn is tried if it brings the outline's distance below this share


@dataclass(eq=False)
class Questioned:
    """A signature as it is judged, with its strokes mended."""

    box: Box
    ink: Ink
    dpi: float | None
    upright: bool = False
    """Whether the page showed which way is up."""

    @classmethod
    def of(cls, lifted: Lifted) -> Self:
        """Mend ink that was lifted off a page."""
        ink, dpi = restored(lifted.ink, lifted.dpi, lifted.lost)
        return cls(lifted.box, ink, dpi, lifted.upright)

    @cached_property
    def traits(self) -> Traits:
        """What is compared. It is worked out on first use."""
        return traits_of(self.ink, self.dpi)

    @cached_property
    def other_ways_up(self) -> list[Questioned]:
        """The signature in each of the QUARTER_TURNS."""
        turned = [np.ascontiguousarray(np.rot90(self.ink, turns)) for turns in QUARTER_TURNS]
        return [Questioned(self.box, ink, self.dpi) for ink in turned]

    def image(self) -> bytes:
        """The signature as an image file, as a reference is stored."""
        return to_image(self.ink, self.dpi)


@dataclass(frozen=True)
class EnrolledPerson:
    """A person, with the ids and the profile of their references in use."""

    name: str
    ids: tuple[int, ...]
    profile: Profile

    @property
    def signs_several_ways(self) -> bool:
        """Whether most of the references are unrelated to each other, so that yet another way would be no surprise."""
        apart = self.profile.among[..., 0][np.triu_indices(len(self.ids), 1)]
        return bool((apart > UNRELATED).sum() > len(apart) / 2)


@dataclass(frozen=True)
class Comparison:
    """How a questioned signature compares with one person's references."""

    questioned: Questioned
    person: EnrolledPerson
    log10_lr: float
    features: Array
    """One value for each of FEATURES."""
    distances: Array
    """The descriptor distance to each reference."""
    thresholds: Thresholds

    @property
    def outcome(self) -> Outcome:
        """The verdict, if this person is claimed."""
        outcome = self.thresholds.of_claim(self.log10_lr)
        if outcome == "suspect" and self.person.signs_several_ways:
            return "review"
        return outcome

    @property
    def unlikeness(self) -> float:
        """How far it is from being even an imitation. A forger gets the outline right, which Hopfield recall sees."""
        return float(self.distances.min() - RECALL_WEIGHT * outline_recalled(self.features))

    @property
    def fits(self) -> bool:
        """Whether it may well be this person's. This asks for much less than a match."""
        return bool(self.log10_lr > MISFIT and self.distances.min() < UNRELATED)


@lru_cache(maxsize=2)
def _site_network(onnx: bytes) -> Network:
    return Network(onnx)


def _outline_distance(pattern: Array, person: EnrolledPerson) -> float:
    """The mean number of bits in which an outline differs from those of the person's references."""
    return float(np.bitwise_count(person.profile.patterns ^ pattern).sum(1).mean())


def _likely_turns(questioned: Questioned, person: EnrolledPerson) -> list[Questioned]:
    """The other ways up that are worth comparing: where the outline fits better, or a tall crop would lie flat."""
    frame = canvas.frame_of(questioned.ink)
    drawn = canvas.project(questioned.ink, frame)
    is_tall = frame.across > frame.along
    limit = CLEARLY_NEARER * _outline_distance(questioned.traits.pattern, person)
    likely = []
    for index, turns in enumerate(QUARTER_TURNS):
        outline = pattern_of(np.ascontiguousarray(np.rot90(drawn, turns)))
        is_sideways = turns % 2 == 1
        if _outline_distance(outline, person) < limit or (is_sideways and is_tall):
            likely.append(questioned.other_ways_up[index])
    return likely


class SignatureScorer:
    """Gives the odds for signatures against the people in a gallery."""

    def __init__(self, gallery: Gallery) -> None:
        self.gallery = gallery
        self.calibrations = Calibrations(gallery.people, traits_version())
        self._cached_person = lru_cache(maxsize=CACHED_PEOPLE)(self._load)
        self._strictness = DEFAULT_STRICTNESS

    def at(self, strictness: Strictness) -> Self:
        """The same references and models, judged by this strictness."""
        other = copy.copy(self)
        other._strictness = strictness
        return other

    def thresholds(self) -> Thresholds:
        """The odds at which verdicts change, for the strictness and the network in force."""
        return thresholds_for(self.network(), self._strictness)

    def network(self) -> Network:
        """The decision network in force: the site's calibration if it has one, or else the shipped one."""
        onnx = self.calibrations.current()
        return _site_network(onnx) if onnx else shipped("signature-decision")

    def _load(self, name: str, ids: tuple[int, ...]) -> EnrolledPerson | None:
        """`ids` is only there to be part of the cache's key."""
        templates = self.gallery.templates(name)
        signed = self.gallery.days(name)
        usable = [id_ for id_, template in templates.items() if template.body and id_ in signed]
        if not usable:
            return None
        keys = np.array([np.frombuffer(templates[id_].key, np.int8) for id_ in usable])
        chosen = [usable[index] for index in in_use(keys, [signed[id_] for id_ in usable])]
        references = [Traits.from_bytes(templates[id_].body) for id_ in chosen]
        days = {signed[id_] for id_ in chosen}
        return EnrolledPerson(name, tuple(chosen), Profile(references, len(days)))

    def enrolled(self, name: str) -> EnrolledPerson | None:
        """The person of this name, or None if they have no reference that is a signature."""
        return self._cached_person(name, self.gallery.ids(name))

    def log10_lr(self, features: Array) -> float:
        """The odds for one row of FEATURES."""
        return float(odds_by(self.network(), features[None])[0])

    def compare(self, questioned: Questioned, person: EnrolledPerson) -> Comparison:
        """Compare a signature, the way up that it lies, with a person's references."""
        features, distances = person.profile.evidence(questioned.traits)
        network = self.network()
        log10_lr = float(odds_by(network, features[None])[0])
        return Comparison(questioned, person, log10_lr, features, distances, thresholds_for(network, self._strictness))

    def compare_any_way_up(self, questioned: Questioned, person: EnrolledPerson) -> Comparison:
        """Like `compare`, but a crop that does not fit is also tried turned, since no print tells which way is up."""
        as_it_lies = self.compare(questioned, person)
        if as_it_lies.fits or questioned.upright:
            return as_it_lies
        turned = [self.compare(other, person) for other in _likely_turns(questioned, person)]
        # Only a turn that fits counts: the best of several misfits would flatter a forgery.
        fitting = [comparison for comparison in turned if comparison.fits]
        return max([as_it_lies, *fitting], key=lambda comparison: comparison.log10_lr)

    def _with_nearest(self, questioned: Questioned, count: int) -> list[Comparison]:
        names = self.gallery.nearest(pooled(questioned.traits.cells), count)
        comparisons = [self.compare(questioned, person) for person in map(self.enrolled, names) if person]
        return sorted(comparisons, key=lambda comparison: -comparison.log10_lr)

    def search(self, questioned: Questioned) -> list[Comparison]:
        """Compare a signature with the people whose references look nearest. The best comes first."""
        if not self.gallery.size():
            return []
        found = self._with_nearest(questioned, SHORTLIST)
        if questioned.upright or any(comparison.fits for comparison in found):
            return found
        for turned in questioned.other_ways_up:
            if any(comparison.fits for comparison in self._with_nearest(turned, 1)):
                return self._with_nearest(turned, SHORTLIST)
        return found

    def is_staff(self, questioned: Questioned, better_than: float, besides: list[str]) -> bool:
        """Whether a clerk who is not named in `besides` wrote it, by log10 odds above `better_than`.

        The rival is a customer, not a forger, so a loose fit is enough.
        """
        staff = [self.enrolled(name) for name in self.gallery.people.staff() if name not in besides]
        comparisons = (self.compare(questioned, clerk) for clerk in staff if clerk)
        return any(comparison.fits and comparison.log10_lr > better_than for comparison in comparisons)
