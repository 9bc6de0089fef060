about: Contourlet coefficients of the eyes and mouth, PCA, sigmoid ELM (Jia, Wang and Huang, 2015).
features: nsct
reduce: {pca: {n_components: [20, 40, 80]}}
classifier: {elm: {ridge: 0, hidden: [25, 50, 100, 200, 400]}}
