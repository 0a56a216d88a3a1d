defaults:
  - common

_target_: nearkin.datamodules.conversations.ConversationDataModule
database: null
query: null
triplets: null
dev_share: 0.1
test_share: 0.1
weights: [0.4, 0.2, 0.2, 0.2]  # of x, y, z and t in the label
sample_rate: 1.0
negative_ratio: 0.3
max_pairs: 200
similar_quantile: 0.5
z_encoder: ${encoder.name}
