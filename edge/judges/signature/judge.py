"""The signature judge: templates, copies of references, and advice. Its scorer gives the odds."""

import numpy as np

from edge.arrays import Array
from edge.features.elastic import match, pooled
from edge.inference import read_shipped, shipped
from edge.judges.base import Judge
from edge.judges.odds import counted
from edge.judges.signature.copies import CopyShape
from edge.judges.signature.evidence import Profile
from edge.judges.signature.scorer import MISFIT, UNRELATED, Comparison, EnrolledPerson, SignatureScorer
from edge.judges.signature.selection import MOST_REFERENCES
from edge.judges.signature.traits import TABLES, Traits, traits_of, traits_version
from edge.page.ink.crop import is_signature
from edge.page.reference import from_image
from edge.store.gallery import Template
from edge.store.people import People

ENOUGH_REFERENCES = 5
COPY_DISTANCE = 0.18  # a descriptor distance that copies stay under
COPY_OUTLINE_DISTANCE = 0.065  # the share of the outline's bits in which bent copies differ at most


def _share_differing(pattern: Array, other: Array) -> float:
    return float(np.bitwise_count(pattern ^ other).sum()) / (8 * pattern.nbytes)


def _nearest(distances: dict[int, float], limit: float) -> list[int]:
    """The id with the least distance, if that is under the limit."""
    nearest = min(distances, key=distances.__getitem__)
    return [nearest] if distances[nearest] < limit else []


class SignatureJudge(Judge):
    """Keeps the templates of signature references. `edge.document` finds the signatures on a page."""

    kind = "signature"

    def __init__(self, people: People) -> None:
        read_shipped(TABLES.name)  # raises if they are damaged
        super().__init__(people)
        self.scorer = SignatureScorer(self.gallery)

    def template_version(self) -> str:
        """It includes the page finder, which tells whether a reference is a signature."""
        return f"{traits_version()}-{shipped('page-finder').version}"

    def version(self) -> str:
        """It includes the decision network in force."""
        return f"{traits_version()}-{self.scorer.network().version}"

    def template(self, image: bytes) -> Template:
        """A reference that is no signature gets an empty body, and is never compared with anything."""
        ink, dpi = from_image(image)
        traits = traits_of(ink, dpi)
        key = pooled(traits.cells)
        if not is_signature(ink):
            return Template(np.zeros_like(key).tobytes(), b"")
        return Template(key.tobytes(), traits.to_bytes())

    def copied_reference(self, comparison: Comparison, strokes: CopyShape | None = None) -> bytes | None:
        """The image of the person's reference, however old, whose very strokes the signature has; if there is one.

        `strokes` are the signature's own, if the caller has them already.
        """
        person = comparison.person
        traits = comparison.questioned.traits
        distances = dict(zip(person.ids, comparison.distances.tolist(), strict=True))
        outlines = dict(zip(person.ids, person.profile.patterns, strict=True))
        if len(person.ids) == MOST_REFERENCES:  # there may be others, which the comparison left out
            for reference, template in self.gallery.templates(person.name).items():
                if reference not in distances and template.body:
                    older = Traits.from_bytes(template.body)
                    distances[reference] = match(traits.cells, older.cells).distance
                    outlines[reference] = older.pattern
        outline_distances = {id_: _share_differing(traits.pattern, outline) for id_, outline in outlines.items()}

        # Aligning strokes is slow. A plain copy lies nearest to its original by descriptors, and a bent one by outline.
        plain = _nearest(distances, COPY_DISTANCE)
        bent = _nearest(outline_distances, COPY_OUTLINE_DISTANCE)
        for reference in {*plain, *bent}:
            if image := self.gallery.image(reference):
                strokes = strokes or CopyShape(comparison.questioned.ink)
                original = CopyShape.of_file(image)
                if (reference in plain or strokes.has_layout_of(original)) and strokes.is_copy_of(original):
                    return image
        return None

    def advice(self, name: str) -> str:
        """Warn of a reference that does not fit the others, and say if there are few or more than are used."""
        person = self.scorer.enrolled(name)
        if not person:
            return ""
        used = len(person.ids)
        all_ids = self.gallery.ids(name)
        notes = []
        misfit = self._misfit(person)
        if misfit is not None:
            number = all_ids.index(person.ids[misfit]) + 1
            which = f"reference {number} does not fit the others" if used > 2 else "the two differ widely"
            notes.append(f"Warning: {which}; see `inkgate people show`.")
        if used < ENOUGH_REFERENCES:
            notes.append(f"Add {counted(ENOUGH_REFERENCES - used, 'more signature')} for firmer verdicts.")
        if len(all_ids) > MOST_REFERENCES:
            notes.append(f"{MOST_REFERENCES} are used: some of the first, the newest, and the most varied.")
        return " ".join(notes)

    def has_misfit(self, name: str) -> bool:
        """Whether one of the person's references in use does not fit the others."""
        person = self.scorer.enrolled(name)
        return person is not None and self._misfit(person) is not None

    def _misfit(self, person: EnrolledPerson) -> int | None:
        """The index of the reference that lies farthest from the others, if it does not fit them."""
        references = person.profile.references
        total_distances = person.profile.among[..., 0].sum(1)
        farthest = int(np.argmax(total_distances))
        others = [traits for index, traits in enumerate(references) if index != farthest]
        if not others:
            return None
        if total_distances[farthest] / len(others) > UNRELATED:
            return farthest
        features, _ = Profile(others).evidence(references[farthest])
        return farthest if self.scorer.log10_lr(features) <= MISFIT else None
