about: The strongest pipeline that downloads nothing, as a baseline for your own.
datasets: {jaffe: {}, ckplus: {}, fer2013: {}}
pipelines: [fusion]
samplers: [grid]
# Candidates race on parts of a large set. A set with under 4,000 samples in an inner fold scores them all.
pruner: {halving: {least_images: 1000}}
