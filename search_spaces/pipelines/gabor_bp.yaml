about: Narrow-band Gabor magnitudes and a BP network trained by scaled conjugate gradient (Xu and Li).
features: narrow_gabor
# Every component is kept, so this only rotates the inputs into as few columns as there are images.
reduce: {pca: {n_components: null}}
classifier: bp
