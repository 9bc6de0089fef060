about: A small convolutional network, trained from scratch.
network: {model: small_cnn}
