#!/usr/bin/env bash
# A paper-sized student on 5 machines of 4 GPUs. Submit it from a folder that all of them see:
#   sbatch examples/train.slurm --experts my-experts.toml
# A job that is stopped or loses a rank goes on from its last save when it starts again.
#SBATCH --nodes=5
#SBATCH --ntasks-per-node=1
#SBATCH --gpus-per-node=4
#SBATCH --cpus-per-task=32
#SBATCH --time=24:00:00
#SBATCH --requeue
set -euo pipefail

first=$(scontrol show hostnames "$SLURM_JOB_NODELIST" | head -n 1)
srun torchrun --nnodes "$SLURM_NNODES" --nproc-per-node gpu --max-restarts 3 \
  --rdzv-backend c10d --rdzv-id "$SLURM_JOB_ID" --rdzv-endpoint "$first:29500" \
  --no-python metatron train student --size paper --simulate-on-device \
  --out runs/paper --minutes 1400 --eval-minutes 30 "$@"
