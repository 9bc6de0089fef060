about: The strongest pipeline here. It needs the extra `deep`, and downloads its networks.
datasets: {jaffe: {}, ckplus: {}, fer2013: {}}
pipelines: [deep_fusion]
samplers: [grid]
