about: A network trained from scratch. It needs the extra `deep`, and downloads nothing.
datasets: {jaffe: {}, ckplus: {}, fer2013: {}, rafdb: {}}
pipelines: [small_cnn]
samplers: [default]
