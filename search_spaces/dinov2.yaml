about: The plain deep baseline. It needs the extra `deep`, and downloads its network.
datasets: {jaffe: {}, ckplus: {}, fer2013: {}}
pipelines: [dinov2]
samplers: [grid]
