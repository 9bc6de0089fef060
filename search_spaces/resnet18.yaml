about: The usual trained baseline. It needs the extra `deep`, and downloads its first weights.
datasets: {jaffe: {}, ckplus: {}, fer2013: {}, rafdb: {}}
pipelines: [resnet18]
samplers: [default]
