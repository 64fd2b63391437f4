from .estimates import corner as corner
from .estimates import correlations as correlations
from .estimates import prior_posterior as prior_posterior
from .fits import evidence as evidence
from .fits import fit as fit
from .fits import model_odds as model_odds
