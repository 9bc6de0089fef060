"""Pretrained networks for tests, which never download one: `make deep` does."""

import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper

DINOV2, TIMM_RESNET = "facebook/dinov2-small", "timm/resnet18.a1_in1k"

# The named pipelines that need torch.
PRETRAINED = ("dinov2", "deep_fusion", "resnet18", "small_cnn")

SIGNED = {"Image.NominalPixelRange": "Normalized_1_1"}


def downloaded(name):
    """Skips the test unless torch is installed and the hub client has the model."""
    pytest.importorskip("torch")
    if not isinstance(pytest.importorskip("huggingface_hub").try_to_load_from_cache(name, "model.safetensors"), str):
        pytest.skip(f"{name} has not been downloaded")
    return name


def onnx_file(path, mixing, metadata=SIGNED, lengths=(1, 56, 56), kind=TensorProto.FLOAT):
    """Mixes each pixel's channels. Its outputs are that map, and its mean. `lengths` are a batch's and a picture's."""
    nodes = [
        helper.make_node("Cast", ["picture"], ["floats"], to=TensorProto.FLOAT),
        helper.make_node("Conv", ["floats", "mixing"], ["map"]),
        helper.make_node("GlobalAveragePool", ["map"], ["pooled"]),
        helper.make_node("Flatten", ["pooled"], ["vector"]),
    ]
    count, *sides = lengths
    picture = helper.make_tensor_value_info("picture", kind, (count, mixing.shape[1], *sides))
    shapes = {"vector": (count, len(mixing)), "map": (count, len(mixing), *sides)}
    outputs = [helper.make_tensor_value_info(name, TensorProto.FLOAT, each) for name, each in shapes.items()]
    weights = numpy_helper.from_array(mixing.astype(np.float32)[..., None, None], "mixing")
    graph = helper.make_graph(nodes, "mix", [picture], outputs, [weights])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)])
    helper.set_model_props(model, metadata)
    path.write_bytes(model.SerializeToString())
    return path
