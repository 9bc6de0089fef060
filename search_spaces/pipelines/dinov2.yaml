about: DINOv2-small's class token with a softmax classifier, the usual linear probe.
features:
  - embedding: {model: facebook/dinov2-small}
reduce: standardize
classifier: {softmax: {C: {log2: [-4, 16], step: 2}}}
