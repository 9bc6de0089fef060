about: The strongest pipeline here. It needs the extra `deep`, and downloads its networks.
datasets: {jaffe: {}, ckplus: {}, fer2013: {}}
pipelines: [deep_fusion]
samplers: [grid]
# Candidates race on parts of a large set. A set with under 4,000 samples in an inner fold scores them all.
pruner: {halving: {least_images: 1000}}
