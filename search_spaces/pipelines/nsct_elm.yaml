about: Contourlet coefficients of the eyes and mouth, PCA, sigmoid ELM (Jia, Wang and Huang, 2015).
features: nsct
reduce: {pca: {n_components: {choice: [20, 40, 80, 160, 320, 640], up_to_rank: true}}}
# A pseudo-inverse ELM is worst with as many neurons as images, and levels off at about ten times that.
classifier: {elm: {ridge: 0, hidden: [25, 50, 100, 200, 400, 800, 1600, 2400, 3200, 4800, 6400]}}
