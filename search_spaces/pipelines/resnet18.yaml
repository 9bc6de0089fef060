about: A ResNet-18, fine-tuned from its ImageNet weights.
network: {model: timm/resnet18.a1_in1k}
