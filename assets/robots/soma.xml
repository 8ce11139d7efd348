<!-- SOMA, 23 bodies and 66 hinges. Body names, lengths and solids are NVIDIA's published figures, made
     symmetric and turned to face +x. The hinges, their ranges and the skin are ours: each middle hinge
     stops short of gimbal lock, and the shoulder's first is turned 25 degrees so that a T-pose is clear
     of it. At zero the upper arms hang and the forearms point ahead, as on the G1. -->
<mujoco model="soma">
  <compiler angle="radian"/>
  <default>
    <geom condim="1" rgba="0.85 0.8 0.72 1"/>
    <!-- One bit a limb, so that limbs collide with each other but not with themselves. Bit 1 is the world. -->
    <default class="trunk"><geom contype="2" conaffinity="49"/></default>
    <default class="left_leg"><geom contype="4" conaffinity="57"/></default>
    <default class="right_leg"><geom contype="8" conaffinity="53"/></default>
    <default class="left_arm"><geom contype="16" conaffinity="47"/></default>
    <default class="right_arm"><geom contype="32" conaffinity="31"/></default>
    <default class="upper_arm"><geom contype="64" conaffinity="1"/></default>
    <default class="skin"><geom group="2" contype="0" conaffinity="0" density="0"/></default>
  </default>
  <worldbody>
    <body name="Hips" pos="0 0 0.983">
      <freejoint name="root"/>
      <geom class="trunk" type="sphere" pos="0.03 0 0" size="0.08"/>
      <geom class="skin" type="ellipsoid" pos="0.025 0 -0.035" size="0.085 0.14 0.085"/>
      <body name="LeftLeg" pos="0.0261 0.1005 -0.0837">
        <joint name="left_hip_pitch_joint" axis="0 1 0" range="-2.6 1"/>
        <joint name="left_hip_roll_joint" axis="1 0 0" range="-0.7 1.35"/>
        <joint name="left_hip_yaw_joint" axis="0 0 1" range="-1.4 1.4"/>
        <geom class="left_leg" type="capsule" fromto="0 0 0 0 0 -0.37" size="0.06"/>
        <body name="LeftShin" pos="-0.008 0 -0.4329">
          <joint name="left_knee_joint" axis="0 1 0" range="-0.2 2.8"/>
          <joint name="left_shin_roll_joint" axis="1 0 0" range="-0.5 0.5"/>
          <joint name="left_shin_yaw_joint" axis="0 0 1" range="-0.7 0.7"/>
          <geom class="left_leg" type="capsule" fromto="0 0 -0.05 0 0 -0.37" size="0.05"/>
          <geom class="skin" type="sphere" size="0.052" rgba="0.14 0.15 0.17 1"/>
          <body name="LeftFoot" pos="-0.0348 0 -0.4214">
            <joint name="left_ankle_pitch_joint" axis="0 1 0" range="-0.95 1.2"/>
            <joint name="left_ankle_roll_joint" axis="1 0 0" range="-0.8 0.8"/>
            <joint name="left_ankle_yaw_joint" axis="0 0 1" range="-0.8 0.8"/>
            <geom class="left_leg" type="box" pos="0.045 0 -0.017" size="0.075 0.045 0.028" rgba="0.14 0.15 0.17 1"/>
            <geom class="skin" type="sphere" pos="0 0 0.01" size="0.04" rgba="0.14 0.15 0.17 1"/>
            <body name="LeftToeBase" pos="0.1325 0 -0.0507">
              <joint name="left_toe_pitch_joint" axis="0 1 0" range="-1.55 0.7"/>
              <joint name="left_toe_roll_joint" axis="1 0 0" range="-0.4 0.4"/>
              <joint name="left_toe_yaw_joint" axis="0 0 1" range="-0.4 0.4"/>
              <geom class="left_leg" type="box" pos="0.012 0 0.0272" size="0.032 0.05 0.0215" rgba="0.14 0.15 0.17 1"/>
            </body>
          </body>
        </body>
      </body>
      <body name="RightLeg" pos="0.0261 -0.1005 -0.0837">
        <joint name="right_hip_pitch_joint" axis="0 1 0" range="-2.6 1"/>
        <joint name="right_hip_roll_joint" axis="1 0 0" range="-1.35 0.7"/>
        <joint name="right_hip_yaw_joint" axis="0 0 1" range="-1.4 1.4"/>
        <geom class="right_leg" type="capsule" fromto="0 0 0 0 0 -0.37" size="0.06"/>
        <body name="RightShin" pos="-0.008 0 -0.4329">
          <joint name="right_knee_joint" axis="0 1 0" range="-0.2 2.8"/>
          <joint name="right_shin_roll_joint" axis="1 0 0" range="-0.5 0.5"/>
          <joint name="right_shin_yaw_joint" axis="0 0 1" range="-0.7 0.7"/>
          <geom class="right_leg" type="capsule" fromto="0 0 -0.05 0 0 -0.37" size="0.05"/>
          <geom class="skin" type="sphere" size="0.052" rgba="0.14 0.15 0.17 1"/>
          <body name="RightFoot" pos="-0.0348 0 -0.4214">
            <joint name="right_ankle_pitch_joint" axis="0 1 0" range="-0.95 1.2"/>
            <joint name="right_ankle_roll_joint" axis="1 0 0" range="-0.8 0.8"/>
            <joint name="right_ankle_yaw_joint" axis="0 0 1" range="-0.8 0.8"/>
            <geom class="right_leg" type="box" pos="0.045 0 -0.017" size="0.075 0.045 0.028" rgba="0.14 0.15 0.17 1"/>
            <geom class="skin" type="sphere" pos="0 0 0.01" size="0.04" rgba="0.14 0.15 0.17 1"/>
            <body name="RightToeBase" pos="0.1325 0 -0.0507">
              <joint name="right_toe_pitch_joint" axis="0 1 0" range="-1.55 0.7"/>
              <joint name="right_toe_roll_joint" axis="1 0 0" range="-0.4 0.4"/>
              <joint name="right_toe_yaw_joint" axis="0 0 1" range="-0.4 0.4"/>
              <geom class="right_leg" type="box" pos="0.012 0 0.0272" size="0.032 0.05 0.0215" rgba="0.14 0.15 0.17 1"/>
            </body>
          </body>
        </body>
      </body>
      <body name="Spine1" pos="-0.0005 0 0.05">
        <joint name="lumbar_pitch_joint" axis="0 1 0" range="-0.6 0.8"/>
        <joint name="lumbar_roll_joint" axis="1 0 0" range="-0.6 0.6"/>
        <joint name="lumbar_yaw_joint" axis="0 0 1" range="-0.7 0.7"/>
        <geom class="trunk" type="sphere" pos="0.03 0 0.05" size="0.06" rgba="0.14 0.15 0.17 1"/>
        <body name="Spine2" pos="-0.0003 0 0.0713">
          <joint name="waist_pitch_joint" axis="0 1 0" range="-0.6 0.8"/>
          <joint name="waist_roll_joint" axis="1 0 0" range="-0.6 0.6"/>
          <joint name="waist_yaw_joint" axis="0 0 1" range="-0.7 0.7"/>
          <geom class="trunk" type="sphere" pos="0.04 0 0.06" size="0.07" rgba="0.14 0.15 0.17 1"/>
          <body name="Chest" pos="-0.0082 0 0.0755">
            <joint name="chest_pitch_joint" axis="0 1 0" range="-0.6 0.8"/>
            <joint name="chest_roll_joint" axis="1 0 0" range="-0.6 0.6"/>
            <joint name="chest_yaw_joint" axis="0 0 1" range="-0.7 0.7"/>
            <geom class="trunk" type="sphere" pos="0.04 0 0.12" size="0.11"/>
            <geom class="skin" type="ellipsoid" pos="0.03 0 0.15" size="0.1 0.135 0.135"/>
            <body name="Neck1" pos="-0.0055 0 0.2631">
              <joint name="lower_neck_pitch_joint" axis="0 1 0" range="-0.6 0.8"/>
              <joint name="lower_neck_roll_joint" axis="1 0 0" range="-0.6 0.6"/>
              <joint name="lower_neck_yaw_joint" axis="0 0 1" range="-0.7 0.7"/>
              <geom class="trunk" type="capsule" fromto="0.03 0 0 0.03 0 0.07" size="0.04" rgba="0.14 0.15 0.17 1"/>
              <body name="Neck2" pos="0.023 0 0.0771">
                <joint name="upper_neck_pitch_joint" axis="0 1 0" range="-0.6 0.8"/>
                <joint name="upper_neck_roll_joint" axis="1 0 0" range="-0.6 0.6"/>
                <joint name="upper_neck_yaw_joint" axis="0 0 1" range="-0.7 0.7"/>
                <geom class="trunk" type="capsule" fromto="0 0 0 0.01 0 0.05" size="0.04" rgba="0.14 0.15 0.17 1"/>
                <body name="Head" pos="0.0195 0 0.0613">
                  <joint name="head_pitch_joint" axis="0 1 0" range="-0.6 0.8"/>
                  <joint name="head_roll_joint" axis="1 0 0" range="-0.6 0.6"/>
                  <joint name="head_yaw_joint" axis="0 0 1" range="-0.7 0.7"/>
                  <geom class="trunk" type="box" pos="-0.02 0 0.07" size="0.075 0.075 0.105" group="3"/>
                  <geom class="skin" type="ellipsoid" pos="-0.015 0 0.07" size="0.09 0.08 0.112"/>
                  <geom class="skin" type="ellipsoid" pos="0.03 0 0.085" size="0.055 0.065 0.03" rgba="0.2 0.75 1 1"/>
                </body>
              </body>
            </body>
            <body name="LeftShoulder" pos="0.0516 0.015 0.2321">
              <joint name="left_clavicle_pitch_joint" axis="0 1 0" range="-0.7 0.7"/>
              <joint name="left_clavicle_roll_joint" axis="1 0 0" range="-0.9 0.9"/>
              <joint name="left_clavicle_yaw_joint" axis="0 0 1" range="-0.8 0.8"/>
              <geom class="trunk" type="capsule" fromto="-0.03 0.045 0 -0.03 0.11 0" size="0.045"/>
              <body name="LeftArm" pos="-0.0553 0.1498 0">
                <joint name="left_shoulder_pitch_joint" axis="-0.4226 0.9063 0" range="-3.7 2.2"/>
                <joint name="left_shoulder_roll_joint" axis="0.9063 0.4226 0" range="-1.2 1.5"/>
                <joint name="left_shoulder_yaw_joint" axis="0 0 1" range="-3.1 3.1"/>
                <geom class="upper_arm" type="capsule" fromto="0 0 -0.045 0 0 -0.24" size="0.045"/>
                <geom class="skin" type="sphere" size="0.052" rgba="0.14 0.15 0.17 1"/>
                <body name="LeftForeArm" pos="0 0 -0.2874">
                  <joint name="left_elbow_joint" axis="0 1 0" range="-1.2 1.7"/>
                  <joint name="left_forearm_yaw_joint" axis="0 0 1" range="-0.6 0.6"/>
                  <joint name="left_forearm_roll_joint" axis="1 0 0" range="-1.7 1.7"/>
                  <geom class="left_arm" type="capsule" fromto="0.04 0 0 0.23 0 0" size="0.035"/>
                  <geom class="skin" type="sphere" size="0.038" rgba="0.14 0.15 0.17 1"/>
                  <body name="LeftHand" pos="0.271 0 0">
                    <joint name="left_wrist_pitch_joint" axis="0 1 0" range="-1.6 1.6"/>
                    <joint name="left_wrist_yaw_joint" axis="0 0 1" range="-1.45 1.45"/>
                    <joint name="left_wrist_roll_joint" axis="1 0 0" range="-1.7 1.7"/>
                    <geom class="left_arm" type="capsule" fromto="0.02 0 0 0.05 -0.008 0.011" size="0.05" rgba="0.14 0.15 0.17 1"/>
                  </body>
                </body>
              </body>
            </body>
            <body name="RightShoulder" pos="0.0516 -0.015 0.2321">
              <joint name="right_clavicle_pitch_joint" axis="0 1 0" range="-0.7 0.7"/>
              <joint name="right_clavicle_roll_joint" axis="1 0 0" range="-0.9 0.9"/>
              <joint name="right_clavicle_yaw_joint" axis="0 0 1" range="-0.8 0.8"/>
              <geom class="trunk" type="capsule" fromto="-0.03 -0.045 0 -0.03 -0.11 0" size="0.045"/>
              <body name="RightArm" pos="-0.0553 -0.1498 0">
                <joint name="right_shoulder_pitch_joint" axis="0.4226 0.9063 0" range="-3.7 2.2"/>
                <joint name="right_shoulder_roll_joint" axis="0.9063 -0.4226 0" range="-1.5 1.2"/>
                <joint name="right_shoulder_yaw_joint" axis="0 0 1" range="-3.1 3.1"/>
                <geom class="upper_arm" type="capsule" fromto="0 0 -0.045 0 0 -0.24" size="0.045"/>
                <geom class="skin" type="sphere" size="0.052" rgba="0.14 0.15 0.17 1"/>
                <body name="RightForeArm" pos="0 0 -0.2874">
                  <joint name="right_elbow_joint" axis="0 1 0" range="-1.2 1.7"/>
                  <joint name="right_forearm_yaw_joint" axis="0 0 1" range="-0.6 0.6"/>
                  <joint name="right_forearm_roll_joint" axis="1 0 0" range="-1.7 1.7"/>
                  <geom class="right_arm" type="capsule" fromto="0.04 0 0 0.23 0 0" size="0.035"/>
                  <geom class="skin" type="sphere" size="0.038" rgba="0.14 0.15 0.17 1"/>
                  <body name="RightHand" pos="0.271 0 0">
                    <joint name="right_wrist_pitch_joint" axis="0 1 0" range="-1.6 1.6"/>
                    <joint name="right_wrist_yaw_joint" axis="0 0 1" range="-1.45 1.45"/>
                    <joint name="right_wrist_roll_joint" axis="1 0 0" range="-1.7 1.7"/>
                    <geom class="right_arm" type="capsule" fromto="0.02 0 0 0.05 0.008 0.011" size="0.05" rgba="0.14 0.15 0.17 1"/>
                  </body>
                </body>
              </body>
            </body>
          </body>
        </body>
      </body>
    </body>
  </worldbody>
</mujoco>
