"""The optimizers' update rules. Each gives the new values of a variable and its slots, whole or for some rows."""

from collections.abc import Sequence

from tfcompat._src.ops.shared.elementwise import sign
from tfcompat._src.types.arrays import Array, ArrayModule
from tfcompat._src.variables.kernels.optimizer_ops import update_rule

States = Sequence[Array]


def _towards(average: Array, sample: Array, decay: Array) -> Array:
    return average + (sample - average) * (1 - decay)


def _soft_threshold(xp: ArrayModule, x: Array, threshold: Array) -> Array:
    return sign(xp, x) * xp.maximum(xp.abs(x) - threshold, 0)


def _shrunk(xp: ArrayModule, x: Array, rate: Array, l1: Array, l2: Array) -> Array:
    """The proximal step for L1 and L2 penalties."""
    return _soft_threshold(xp, x, rate * l1) / (1 + l2 * rate)


@update_rule(1, sparse=False)
def GradientDescent(xp: ArrayModule, var: Array, alpha: Array, delta: Array) -> States:
    return (var - delta * alpha,)


@update_rule(1)
def ProximalGradientDescent(xp: ArrayModule, var: Array, alpha: Array, l1: Array, l2: Array, delta: Array) -> States:
    return (_shrunk(xp, var - delta * alpha, alpha, l1, l2),)


@update_rule(2)
def Momentum(
    xp: ArrayModule, var: Array, accum: Array, lr: Array, grad: Array, momentum: Array, *, use_nesterov: bool = False
) -> States:
    accum = accum * momentum + grad
    return var - (grad * lr + accum * momentum * lr if use_nesterov else accum * lr), accum


@update_rule(2, ref=False)
def KerasMomentum(
    xp: ArrayModule, var: Array, accum: Array, lr: Array, grad: Array, momentum: Array, *, use_nesterov: bool = False
) -> States:
    accum = accum * momentum - grad * lr
    return var + (accum * momentum - grad * lr if use_nesterov else accum), accum


@update_rule(2)
def Adagrad(xp: ArrayModule, var: Array, accum: Array, lr: Array, grad: Array, *, update_slots: bool = True) -> States:
    accum = accum + grad * grad if update_slots else accum
    return var - grad * lr / xp.sqrt(accum), accum


@update_rule(2)
def AdagradV2(
    xp: ArrayModule, var: Array, accum: Array, lr: Array, epsilon: Array, grad: Array, *, update_slots: bool = True
) -> States:
    accum = accum + grad * grad if update_slots else accum
    return var - grad * lr / (xp.sqrt(accum) + epsilon), accum


@update_rule(2)
def ProximalAdagrad(xp: ArrayModule, var: Array, accum: Array, lr: Array, l1: Array, l2: Array, grad: Array) -> States:
    accum = accum + grad * grad
    rate = lr / xp.sqrt(accum)
    return _shrunk(xp, var - grad * rate, rate, l1, l2), accum


@update_rule(3)
def AdagradDA(
    xp: ArrayModule,
    var: Array,
    gradient_accumulator: Array,
    gradient_squared_accumulator: Array,
    grad: Array,
    lr: Array,
    l1: Array,
    l2: Array,
    global_step: Array,
) -> States:
    total, squares = gradient_accumulator + grad, gradient_squared_accumulator + grad * grad
    steps = global_step.astype(lr.dtype)
    return -lr * _soft_threshold(xp, total, steps * l1) / (steps * l2 * lr + xp.sqrt(squares)), total, squares


@update_rule(3)
def Adadelta(
    xp: ArrayModule, var: Array, accum: Array, accum_update: Array, lr: Array, rho: Array, epsilon: Array, grad: Array
) -> States:
    accum = accum * rho + grad * grad * (1 - rho)
    update = xp.sqrt(accum_update + epsilon) / xp.sqrt(accum + epsilon) * grad
    return var - update * lr, accum, accum_update * rho + update * update * (1 - rho)


@update_rule(3)
def FtrlV2(
    xp: ArrayModule,
    var: Array,
    accum: Array,
    linear: Array,
    grad: Array,
    lr: Array,
    l1: Array,
    l2: Array,
    l2_shrinkage: Array,
    lr_power: Array,
    *,
    multiply_linear_by_lr: bool = False,
) -> States:
    grown, pull = accum + grad * grad, grad + 2 * l2_shrinkage * var
    before, after = (xp.where(lr_power == -0.5, xp.sqrt(each), each**-lr_power) for each in (accum, grown))
    if multiply_linear_by_lr:
        linear, l1, curvature = linear + (pull * lr - (after - before) * var), l1 * lr, after + 2 * l2 * lr
    else:
        linear, curvature = linear + (pull - (after - before) / lr * var), after / lr + 2 * l2
    return xp.where(xp.abs(linear) > l1, (l1 * xp.sign(linear) - linear) / curvature, 0), grown, linear


@update_rule(3)
def Ftrl(
    xp: ArrayModule,
    var: Array,
    accum: Array,
    linear: Array,
    grad: Array,
    lr: Array,
    l1: Array,
    l2: Array,
    lr_power: Array,
    *,
    multiply_linear_by_lr: bool = False,
) -> States:
    return FtrlV2(xp, var, accum, linear, grad, lr, l1, l2, 0, lr_power, multiply_linear_by_lr=multiply_linear_by_lr)


@update_rule(3, sparse=False)
def Adam(
    xp: ArrayModule,
    var: Array,
    m: Array,
    v: Array,
    beta1_power: Array,
    beta2_power: Array,
    lr: Array,
    beta1: Array,
    beta2: Array,
    epsilon: Array,
    grad: Array,
    *,
    use_nesterov: bool = False,
) -> States:
    rate = lr * xp.sqrt(1 - beta2_power) / (1 - beta1_power)
    m, v = _towards(m, grad, beta1), _towards(v, grad * grad, beta2)
    direction = grad * (1 - beta1) + beta1 * m if use_nesterov else m
    return var - direction * rate / (xp.sqrt(v) + epsilon), m, v


@update_rule(4, ref=False, sparse=False)
def AdamWithAmsgrad(
    xp: ArrayModule,
    var: Array,
    m: Array,
    v: Array,
    vhat: Array,
    beta1_power: Array,
    beta2_power: Array,
    lr: Array,
    beta1: Array,
    beta2: Array,
    epsilon: Array,
    grad: Array,
) -> States:
    rate = lr * xp.sqrt(1 - beta2_power) / (1 - beta1_power)
    m, v = _towards(m, grad, beta1), _towards(v, grad * grad, beta2)
    vhat = xp.maximum(vhat, v)
    return var - m * rate / (xp.sqrt(vhat) + epsilon), m, v, vhat


@update_rule(3, sparse=False)
def AdaMax(
    xp: ArrayModule,
    var: Array,
    m: Array,
    v: Array,
    beta1_power: Array,
    lr: Array,
    beta1: Array,
    beta2: Array,
    epsilon: Array,
    grad: Array,
) -> States:
    m, v = _towards(m, grad, beta1), xp.maximum(beta2 * v, xp.abs(grad))
    return var - lr / (1 - beta1_power) * (m / (v + epsilon)), m, v


@update_rule(3)
def RMSProp(
    xp: ArrayModule,
    var: Array,
    ms: Array,
    mom: Array,
    lr: Array,
    rho: Array,
    momentum: Array,
    epsilon: Array,
    grad: Array,
) -> States:
    ms = _towards(ms, grad * grad, rho)
    mom = mom * momentum + grad * lr / xp.sqrt(ms + epsilon)
    return var - mom, ms, mom


@update_rule(4)
def CenteredRMSProp(
    xp: ArrayModule,
    var: Array,
    mg: Array,
    ms: Array,
    mom: Array,
    lr: Array,
    rho: Array,
    momentum: Array,
    epsilon: Array,
    grad: Array,
) -> States:
    mg, ms = _towards(mg, grad, rho), _towards(ms, grad * grad, rho)
    mom = mom * momentum + grad * lr / xp.sqrt(ms - mg * mg + epsilon)
    return var - mom, mg, ms, mom


@update_rule(2, sparse=False)
def AddSign(
    xp: ArrayModule, var: Array, m: Array, lr: Array, alpha: Array, sign_decay: Array, beta: Array, grad: Array
) -> States:
    m = m * beta + grad * (1 - beta)
    return var - lr * (alpha + sign_decay * xp.sign(grad) * xp.sign(m)) * grad, m


@update_rule(2, sparse=False)
def PowerSign(
    xp: ArrayModule, var: Array, m: Array, lr: Array, logbase: Array, sign_decay: Array, beta: Array, grad: Array
) -> States:
    m = m * beta + grad * (1 - beta)
    return var - lr * xp.exp(logbase * sign_decay * xp.sign(grad) * xp.sign(m)) * grad, m
