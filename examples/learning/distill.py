"""Distil in a loop of one's own: a small network learns the teacher's action in the states that it visits.

python distill.py
metatron export student.onnx --out stamped.onnx --action-mode full --keys joint_pos joint_vel ...
"""

import collections
import random

import gymnasium as gym
import torch

import metatron_policy
from metatron_envs import FlatObservation, PromptSampler

KEYS = ["joint_pos", "joint_vel", "gravity_b", "ang_vel_b", "lin_vel_h", "world_targets", "velocity_target"]


def main(steps=3000, out="student.onnx"):
    torch.manual_seed(0)
    random.seed(0)
    options = {"teacher": metatron_policy.load("g1-tracker"), "sampler": PromptSampler(stepping=1.0)}
    envs = gym.make_vec("Metatron/G1-Distill-v0", 256, arrays="torch", physics="fast", leash=True, **options)
    envs = FlatObservation(envs, KEYS)
    width, layers = envs.single_observation_space.shape[0], torch.nn
    student = layers.Sequential(
        layers.BatchNorm1d(width, eps=1e-3), layers.Linear(width, 256), layers.SiLU(), layers.Linear(256, 29)
    )
    student[-1].weight.data *= 0.01
    student[-1].bias.data *= 0
    optimizer, recent, losses = (
        torch.optim.Adam(student.parameters(), 1e-3),
        collections.deque(maxlen=400),
        [],
    )
    observation, info = envs.reset(seed=0)
    for step in range(steps):
        recent.append((observation, info["teacher_action"]))
        seen, labels = map(torch.cat, zip(*random.choices(recent, k=4), strict=True))
        # The share of each joint's variance that the student leaves unexplained.
        loss = ((student.train()(seen) - labels).square().mean(0) / labels.var(0)).mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
        action = student.eval()(observation)
        # The teacher drives at first, and hands the bodies over one by one.
        by_student = torch.arange(envs.num_envs)[:, None] < 2 * envs.num_envs * step / steps
        observation, _, _, _, info = envs.step(action.detach().where(by_student, info["teacher_action"]))
    print(f"loss: from {losses[0]:.4f} to {losses[-1]:.4f}")
    batch = ({0: torch.export.Dim("batch")},)
    torch.onnx.export(
        student.eval(), (observation,), out, dynamic_shapes=batch, external_data=False, verbose=False
    )
    return losses


if __name__ == "__main__":
    main()
