about: Every named pipeline that downloads nothing, on the sets given.
pipelines: [fusion, gabor_ssa_svm, gabor_elm, region_gabor_elm, nsct_elm, gabor_bp, lg, lgbp, gaaes_net]
