"""Drawing from the posterior: NUTS within Gibbs, its adaptation, a variational fit, and diagnostics."""
