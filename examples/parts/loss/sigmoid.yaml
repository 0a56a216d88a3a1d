_target_: sigmoid_loss.SigmoidLoss
scale: 10.0
threshold: 0.5
