about: The strongest pipeline that downloads nothing, as a baseline for your own.
datasets: {jaffe: {}, ckplus: {}, fer2013: {}}
pipelines: [fusion]
samplers: [grid]
