"""The chain behind the learners' interface."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any

from fer_bench import catalog
from fer_bench.core.arrays import Array
from fer_bench.core.traits import ClassifierTraits
from fer_bench.features.extractor import Extractor
from fer_bench.jobs import ChainSpec, Feature
from fer_bench.learners.candidates import Candidate, Space
from fer_bench.learners.chain import checks, costs
from fer_bench.learners.chain.assembly import build_chain
from fer_bench.learners.chain.evaluator import ChainEvaluator
from fer_bench.learners.chain.masked_svm import MaskedSVMEvaluator
from fer_bench.learners.chain.steps import Chain
from fer_bench.learners.evaluator import Data, Split
from fer_bench.learners.feature_input import FeatureInput
from fer_bench.learners.interface import Learner, Rates, Workload


class ChainLearner(Learner):
    spec: ChainSpec

    @cached_property
    def _built(self) -> tuple[Chain, Space]:
        return build_chain(self.spec, self.seed)

    @cached_property
    def _chain(self) -> Chain:
        return self._built[0]

    @property
    def space(self) -> Space:
        return self._built[1]

    @property
    def cheap_parameter(self) -> str | None:
        return self._chain.cheap_parameter

    @property
    def decomposed_features(self) -> list[Feature]:
        return [feature for feature, _ in self._chain.decompositions]

    def unused(self, candidate: Candidate) -> list[str]:
        return self._chain.unused(candidate)

    def feature_options(self, candidate: Candidate) -> list[dict[str, Any]]:
        return [branch[0].configured(candidate).options for branch in self._chain.branches]

    def fit(self, candidate: Candidate, inputs: FeatureInput, y: Array) -> Chain:
        return self._chain.fitted(candidate, inputs, y)

    def evaluator(self, data: Data, splits: Sequence[Split], sharing: bool) -> ChainEvaluator:
        room = costs.memo_bytes(len(splits[0][0]))
        kind = MaskedSVMEvaluator if MaskedSVMEvaluator.suits(self._chain) else ChainEvaluator
        return kind(self._chain, data, splits, space=self.space, sharing=sharing, memo_bytes=room)

    @property
    def is_random(self) -> bool:
        entries = [catalog.lookup(kind, part.name) for kind, part in self.spec.named_parts if kind != "feature"]
        return any(entry.import_path or "random_state" in entry.defaults for entry in entries)

    def check(self) -> None:
        checks.check_structures(self.spec)

    def cut_to_size(self, class_sizes: Callable[[], list[Array]], extractors: Mapping[str, Extractor]) -> ChainSpec:
        return checks.cut_to_rank(self.spec, class_sizes, extractors)

    def warm_up(self) -> None:
        catalog.traits(ClassifierTraits, self.spec.classifier.name).warm_up()

    def assumed_rates(self, work: Workload) -> Rates:
        return costs.assumed_rates(self.spec, work)

    def memory_bytes(self, work: Workload) -> int:
        return costs.memory_bytes(self.spec, work)
