"""The latent-beliefs debate: independent opening votes, then simultaneous rounds until all agree."""
