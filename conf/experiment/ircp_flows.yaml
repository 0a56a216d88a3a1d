# @package _global_
# For `nearkin flows`: messages that are said in like surroundings also get like vectors. It costs a little Spearman.
defaults:
  - override /task: ircp

recipe:
  tasks: [ircp]

task:
  context_weight: 0.3
