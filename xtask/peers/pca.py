"""What `eigene pca FILE` does, with pyarrow and scikit-learn."""
import sys

import numpy
import pyarrow.csv
from sklearn.decomposition import PCA

table = pyarrow.csv.read_csv(sys.argv[1], parse_options=pyarrow.csv.ParseOptions(delimiter="\t"))
x = numpy.array([column.to_numpy() for column in table.columns[1:]])
x -= x.mean(axis=0)
x /= x.std(axis=0, ddof=1)
pca = PCA(10, random_state=0)
numpy.savetxt("peer.scores", pca.fit_transform(x))
numpy.savetxt("peer.loadings", pca.components_.T)
# Its fixed number of passes settles only the PCs that stand above the noise.
numpy.savetxt("peer.eigenval", pca.singular_values_[:3] ** 2 / x.shape[1])
