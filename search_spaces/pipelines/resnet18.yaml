about: A ResNet-18, fine-tuned from its ImageNet weights.
# These weights are ten times as large as most, so they take a higher rate.
network: {model: timm/resnet18.a1_in1k, learning_rate: 0.006, augmentation: 0.6}
