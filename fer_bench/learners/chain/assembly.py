"""From a chain's spec to its unfitted steps."""

from sklearn.preprocessing import Normalizer

from fer_bench import catalog
from fer_bench.core.errors import InputError
from fer_bench.core.ranges import Range
from fer_bench.estimators import PCAUpToRank, UnitVariance, Weight
from fer_bench.jobs import ChainSpec, Component
from fer_bench.learners.candidates import Space
from fer_bench.learners.chain.steps import Chain, FeatureStep, Step


def build_chain(spec: ChainSpec, model_seed: int) -> tuple[Chain, Space]:
    """The untuned chain from faces to classes, and what there is to tune."""
    builder = _ChainBuilder(spec, model_seed)
    branches = [builder.branch(label) for label in spec.features]
    trunk = [builder.step("reducer", part) for part in (*spec.reducers, *spec.scale)]
    chain = Chain(branches, [*trunk, builder.step("classifier", spec.classifier)])
    return chain, chain.in_sharing_order(builder.space)


class _ChainBuilder:
    def __init__(self, spec: ChainSpec, model_seed: int) -> None:
        self.space: dict[str, Range] = {}
        self._spec, self._model_seed = spec, model_seed
        self._names = ["features", *(("fuse", "weight") if spec.fusion else ())]

    def branch(self, label: str) -> list[Step]:
        feature = self._spec.features[label]
        aliases = {f"features__{label}_{option}": option for option in feature.ranges}
        self.space |= {alias: feature.ranges[option] for alias, option in aliases.items()}
        steps = [Step("", FeatureStep(feature), aliases)]
        steps += [self.step("reducer", part, f"{label}_") for part in feature.reducers]
        return steps + self._fusing_steps(label)

    def step(self, kind: catalog.Kind, part: Component, prefix: str = "") -> Step:
        name = prefix + catalog.short_name(part.name)
        self._names.append(f"{name}{len(self._names)}" if name in self._names else name)
        estimator = catalog.build(kind, part.name, part.options, random_state=self._model_seed)
        method = "transform" if kind == "reducer" else "predict"
        if not all(hasattr(estimator, each) for each in ("fit", "get_params", method)):
            raise InputError(f"{part.name} is no {kind}: it must be a scikit-learn estimator with fit and {method}.")
        self._tune(self._names[-1], part)
        for mask in filter(None, (values.mask for values in part.ranges.values())):
            estimator.set_params(units=mask.offered, run=mask.run)
        return Step(self._names[-1], estimator)

    def _fusing_steps(self, label: str) -> list[Step]:
        """Unit variance lets no feature win by its length or its units."""
        fusion, weights = self._spec.fusion, self._spec.weights
        if fusion is None or weights is None:
            return []
        self._tune("weight", weights)
        steps = []
        if fusion.options["n_components"] or fusion.ranges:
            self._tune("fuse", fusion)
            steps.append(Step("fuse", PCAUpToRank(fusion.options["n_components"], fusion.options["whiten"])))
        steps.append(Step("", UnitVariance()))
        if fusion.options.get("unit_length"):
            steps.append(Step("", Normalizer()))
        return [*steps, Step("", Weight(weights.options[label]), {f"weight__{label}": "weight"})]

    def _tune(self, step: str, part: Component) -> None:
        self.space |= {f"{step}__{name}": values for name, values in part.ranges.items()}
