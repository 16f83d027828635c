// The full model as a competent user writes it in Stan: stances summed out, non-centred, vectorised over votes.
functions {
  real unit_softplus(real x) { return log1p_exp(2 * log2() * x) / log2(); }
  real positive(vector prior, real z) { return prior[1] * unit_softplus(prior[2] * z); }
  row_vector pooled(real between, real within, row_vector by_persona, row_vector by_agent, array[] int persona) {
    row_vector[size(persona)] x = within * by_agent;
    if (cols(by_persona)) x += between * by_persona[persona];
    return x - mean(x);
  }
}
data {
  int N, A, P, C, F, K, L, D, R, ranked, talks;
  array[N] int agent, item, label;
  array[A] int persona;
  vector[N] later, log_round;
  matrix[N, L] peers, own, change;
  matrix[C, F] x;
  matrix[D, R] axes;
  row_vector[K] positions;
  vector[L - 1] centres;
  real half_gap, usual_peers, unit;
  vector[2] prior_persona_spread, prior_agent_spread, prior_intercept, prior_slopes, prior_case_spread, prior_lapse,
    prior_precision, prior_sharpness, prior_cutpoints, prior_trait_spread, prior_openness, prior_stubbornness,
    prior_anchoring, prior_adoption, prior_evidence_weight, prior_persona_weight, prior_crowding, prior_fading;
}
transformed data {
  vector[N] heard = peers * ones_vector(L);
  vector[N] log_crowd = log(fmax(heard, 1) / usual_peers);
  matrix[N, L] shares = diag_pre_multiply(1 / fmax(heard, 1), peers);
}
parameters {
  vector[4] z_shared;
  matrix[R, P] z_persona;
  matrix[R, A] z_agent;
  vector[R] z_intercept;
  matrix[R, F] z_slopes;
  matrix[R, C] z_case;
  vector[ranked * (L + 1)] z_link;
  vector[talks * 12] z_talk;
  matrix[talks * 2, P] z_trait_persona;
  matrix[talks * 2, A] z_trait_agent;
}
transformed parameters {
  matrix[D, A] lean;
  vector[D] intercept = unit * axes * (prior_intercept[1] + prior_intercept[2] * z_intercept);
  matrix[D, F] slopes = unit * axes * (prior_slopes[1] + prior_slopes[2] * z_slopes) / sqrt(max(F, 1));
  real case_spread = unit * positive(prior_case_spread, z_shared[3]);
  matrix[D, C] evidence = rep_matrix(intercept, C) + axes * (case_spread * z_case);
  real lapse = inv_logit(logit(prior_lapse[1]) + prior_lapse[2] * z_shared[4]);
  array[ranked] real precision, sharpness;
  vector[ranked * (L - 1)] cutpoints;
  vector[talks * A] openness, stubbornness;
  array[talks] real anchoring, adoption, evidence_weight, persona_weight, crowding, fading;
  {
    matrix[R, A] free;
    for (r in 1:R)
      free[r] = pooled(positive(prior_persona_spread, z_shared[1]), positive(prior_agent_spread, z_shared[2]),
                       z_persona[r], z_agent[r], persona);
    lean = unit * axes * free;
  }
  if (F) evidence += slopes * x';
  if (ranked) {
    precision[1] = 1 / (exp(-log(prior_precision[1]) - prior_precision[2] * z_link[1]) + 0.01);
    sharpness[1] = positive(prior_sharpness, z_link[2]);
    cutpoints = centres + half_gap * tanh((prior_cutpoints[1] + prior_cutpoints[2] * z_link[3:]) / sharpness[1]);
  }
  if (talks) {
    array[2] row_vector[A] traits;
    for (t in 1:2)
      traits[t] = pooled(positive(prior_trait_spread, z_talk[2 * t - 1]), positive(prior_trait_spread, z_talk[2 * t]),
                         z_trait_persona[t], z_trait_agent[t], persona);
    for (a in 1:A) openness[a] = prior_openness[1] * unit_softplus(prior_openness[2] * z_talk[5] + traits[1, a]);
    stubbornness = prior_stubbornness[1] + prior_stubbornness[2] * z_talk[6] + traits[2]';
    anchoring[1] = prior_anchoring[1] + prior_anchoring[2] * z_talk[7];
    adoption[1] = inv_logit(logit(prior_adoption[1]) + prior_adoption[2] * z_talk[8]);
    evidence_weight[1] = positive(prior_evidence_weight, z_talk[9]);
    persona_weight[1] = positive(prior_persona_weight, z_talk[10]);
    crowding[1] = Phi(inv_Phi(prior_crowding[1]) + prior_crowding[2] * z_talk[11]);
    fading[1] = positive(prior_fading, z_talk[12]);
  }
}
model {
  matrix[K, L] link;
  matrix[N, D] pull = transpose(lean)[agent];
  matrix[N, K] scores;
  vector[N] chance;
  if (talks) pull = diag_pre_multiply(1 + (persona_weight[1] - 1) * later, pull);
  pull += transpose(evidence)[item];
  if (ranked) {
    for (k in 1:K) {
      vector[L - 1] at_most = inv_logit(sharpness[1] * (K - 1) * (cutpoints - positions[k]));
      link[k] = (append_row(at_most, 1) - append_row(0, at_most))';
    }
    scores = pull * to_matrix(precision[1] * positions) - rep_matrix(precision[1] * square(positions) / 2, N);
  } else {
    link = identity_matrix(K);
    scores = pull;
  }
  matrix[K, L] emission = (1 - lapse) * link + lapse / L;
  if (talks) {
    matrix[N, L] counts = diag_pre_multiply(openness[agent] .* exp(-crowding[1] * log_crowd - fading[1] * log_round), peers)
                          + diag_pre_multiply(stubbornness[agent], own) + anchoring[1] * change;
    scores = diag_pre_multiply(1 + (evidence_weight[1] - 1) * later, scores) + counts * log(emission)';
  }
  for (n in 1:N) chance[n] = dot_product(softmax(scores[n]'), emission[:, label[n]]);
  if (talks) {
    matrix[L, L] echo = emission' * diag_post_multiply(emission, 1 / (ones_row_vector(K) * emission));
    vector[N] omega = inv_logit(logit(adoption[1]) - fading[1] * log_round) .* fmin(heard, 1);
    chance = (1 - omega) .* chance + omega .* rows_dot_product(shares, echo[label]);
  }
  target += sum(log(chance));
  z_shared ~ std_normal();
  to_vector(z_persona) ~ std_normal();
  to_vector(z_agent) ~ std_normal();
  z_intercept ~ std_normal();
  to_vector(z_slopes) ~ std_normal();
  to_vector(z_case) ~ std_normal();
  z_link ~ std_normal();
  z_talk ~ std_normal();
  to_vector(z_trait_persona) ~ std_normal();
  to_vector(z_trait_agent) ~ std_normal();
}
