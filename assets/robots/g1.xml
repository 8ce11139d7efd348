<!-- Unitree G1, 29 joints (rev 1.0). Link frames, inertias and joint ranges are Unitree's published
     figures; the collision shapes and the skin are ours. Motors come from metatron_envs.robots.g1. -->
<mujoco model="g1">
  <compiler angle="radian"/>
  <default>
    <!-- One bit a limb, so that limbs collide with each other but not with themselves.
         Bit 1 is the world: the floor and the scene. -->
    <default class="collision">
      <geom group="3" condim="1" density="0"/>
      <default class="trunk"><geom contype="2" conaffinity="49"/></default>
      <default class="left_leg"><geom contype="4" conaffinity="57"/></default>
      <default class="right_leg"><geom contype="8" conaffinity="53"/></default>
      <default class="left_arm"><geom contype="16" conaffinity="47"/></default>
      <default class="right_arm"><geom contype="32" conaffinity="31"/></default>
    </default>
    <default class="skin">
      <geom group="2" contype="0" conaffinity="0" density="0"/>
      <default class="shell"><geom rgba="0.8 0.82 0.85 1"/></default>
      <default class="dark"><geom rgba="0.14 0.15 0.17 1"/></default>
      <default class="glow"><geom rgba="0.2 0.75 1 1"/></default>
    </default>
  </default>
  <worldbody>
    <body name="pelvis" pos="0 0 0.793">
      <freejoint name="root"/>
      <inertial mass="3.813" pos="0 0 -0.07605" quat="1 0 -0.000399148 0" diaginertia="0.010549 0.0093089 0.0079184"/>
      <geom name="pelvis" class="trunk" type="sphere" pos="0 0 -0.08" size="0.07"/>
      <geom class="dark" type="ellipsoid" pos="0 0 -0.075" size="0.062 0.07 0.078"/>
      <geom class="shell" type="ellipsoid" pos="0.018 0 -0.085" size="0.05 0.052 0.06"/>
      <body name="left_hip_pitch_link" pos="0 0.064452 -0.1027">
        <joint name="left_hip_pitch_joint" axis="0 1 0" range="-2.5307 2.8798"/>
        <inertial mass="1.35" pos="0.002741 0.047791 -0.02606" quat="0.954862 0.293964 0.0302556 0.030122" diaginertia="0.00181517 0.00153422 0.00116212"/>
        <geom class="dark" type="cylinder" fromto="0 0 0 0 0.075 0" size="0.043"/>
        <body name="left_hip_roll_link" pos="0 0.052 -0.030465" quat="0.996179 0 -0.0873386 0">
          <joint name="left_hip_roll_joint" axis="1 0 0" range="-0.5236 2.9671"/>
          <inertial mass="1.52" pos="0.029812 -0.001045 -0.087934" quat="0.977808 -1.97119e-05 0.205576 -0.0403793" diaginertia="0.00254986 0.00241169 0.00148755"/>
          <geom name="left_hip" class="left_leg" type="sphere" pos="0.02 0 -0.01" size="0.055"/>
          <geom class="shell" type="capsule" fromto="0.022 0 -0.005 0.025 0 -0.09" size="0.052"/>
          <body name="left_hip_yaw_link" pos="0.025001 0 -0.12412">
            <joint name="left_hip_yaw_joint" axis="0 0 1" range="-2.7576 2.7576"/>
            <inertial mass="1.702" pos="-0.057709 -0.010981 -0.15078" quat="0.600598 0.15832 0.223482 0.751181" diaginertia="0.00776166 0.00717575 0.00160139"/>
            <geom name="left_thigh" class="left_leg" type="capsule" fromto="0 0 -0.02 -0.07 0 -0.17" size="0.05"/>
            <geom class="shell" type="capsule" fromto="0 0 -0.01 -0.062 0 -0.155" size="0.05"/>
            <geom class="dark" type="cylinder" fromto="-0.078 -0.048 -0.177 -0.078 0.05 -0.177" size="0.04"/>
            <body name="left_knee_link" pos="-0.078273 0.0021489 -0.17734" quat="0.996179 0 0.0873386 0">
              <joint name="left_knee_joint" axis="0 1 0" range="-0.087267 2.8798"/>
              <inertial mass="1.932" pos="0.005457 0.003964 -0.12074" quat="0.923418 -0.0327699 0.0158246 0.382067" diaginertia="0.0113804 0.0112778 0.00146458"/>
              <geom name="left_shin" class="left_leg" type="capsule" fromto="0.008 0 -0.02 0 0 -0.25" size="0.038"/>
              <geom class="shell" type="capsule" fromto="0.008 0 -0.03 0.008 0 -0.12" size="0.041"/>
              <geom class="shell" type="ellipsoid" pos="0.004 0 -0.15" size="0.04 0.036 0.13"/>
              <geom class="shell" type="capsule" fromto="0 0 -0.15 0 0 -0.275" size="0.023"/>
              <body name="left_ankle_pitch_link" pos="0 -9.4445e-05 -0.30001">
                <joint name="left_ankle_pitch_joint" axis="0 1 0" range="-0.87267 0.5236"/>
                <inertial mass="0.074" pos="-0.007269 0 0.011137" quat="0.603053 0.369225 0.369225 0.603053" diaginertia="1.89e-05 1.40805e-05 6.9195e-06"/>
                <geom class="dark" type="sphere" pos="0 0 0" size="0.025"/>
                <body name="left_ankle_roll_link" pos="0 0 -0.017558">
                  <joint name="left_ankle_roll_joint" axis="1 0 0" range="-0.2618 0.2618"/>
                  <inertial mass="0.608" pos="0.026505 0 -0.016425" quat="-0.000481092 0.728482 -0.000618967 0.685065" diaginertia="0.00167218 0.0016161 0.000217621"/>
                  <geom name="left_foot" class="left_leg" type="box" pos="0.035 0 -0.023" size="0.09 0.032 0.012"/>
                  <geom class="dark" type="box" pos="0.035 0 -0.028" size="0.072 0.033 0.007"/>
                  <geom class="dark" type="cylinder" fromto="0.105 0 -0.035 0.105 0 -0.021" size="0.033"/>
                  <geom class="dark" type="cylinder" fromto="-0.032 0 -0.035 -0.032 0 -0.021" size="0.033"/>
                  <geom class="dark" type="ellipsoid" pos="0.03 0 -0.014" size="0.09 0.031 0.02"/>
                </body>
              </body>
            </body>
          </body>
        </body>
      </body>
      <body name="right_hip_pitch_link" pos="0 -0.064452 -0.1027">
        <joint name="right_hip_pitch_joint" axis="0 1 0" range="-2.5307 2.8798"/>
        <inertial mass="1.35" pos="0.002741 -0.047791 -0.02606" quat="0.954862 -0.293964 0.0302556 -0.030122" diaginertia="0.00181517 0.00153422 0.00116212"/>
        <geom class="dark" type="cylinder" fromto="0 0 0 0 -0.075 0" size="0.043"/>
        <body name="right_hip_roll_link" pos="0 -0.052 -0.030465" quat="0.996179 0 -0.0873386 0">
          <joint name="right_hip_roll_joint" axis="1 0 0" range="-2.9671 0.5236"/>
          <inertial mass="1.52" pos="0.029812 0.001045 -0.087934" quat="0.977808 1.97119e-05 0.205576 0.0403793" diaginertia="0.00254986 0.00241169 0.00148755"/>
          <geom name="right_hip" class="right_leg" type="sphere" pos="0.02 0 -0.01" size="0.055"/>
          <geom class="shell" type="capsule" fromto="0.022 0 -0.005 0.025 0 -0.09" size="0.052"/>
          <body name="right_hip_yaw_link" pos="0.025001 0 -0.12412">
            <joint name="right_hip_yaw_joint" axis="0 0 1" range="-2.7576 2.7576"/>
            <inertial mass="1.702" pos="-0.057709 0.010981 -0.15078" quat="0.751181 0.223482 0.15832 0.600598" diaginertia="0.00776166 0.00717575 0.00160139"/>
            <geom name="right_thigh" class="right_leg" type="capsule" fromto="0 0 -0.02 -0.07 0 -0.17" size="0.05"/>
            <geom class="shell" type="capsule" fromto="0 0 -0.01 -0.062 0 -0.155" size="0.05"/>
            <geom class="dark" type="cylinder" fromto="-0.078 0.048 -0.177 -0.078 -0.05 -0.177" size="0.04"/>
            <body name="right_knee_link" pos="-0.078273 -0.0021489 -0.17734" quat="0.996179 0 0.0873386 0">
              <joint name="right_knee_joint" axis="0 1 0" range="-0.087267 2.8798"/>
              <inertial mass="1.932" pos="0.005457 -0.003964 -0.12074" quat="0.923439 0.0345276 0.0116333 -0.382012" diaginertia="0.011374 0.0112843 0.00146452"/>
              <geom name="right_shin" class="right_leg" type="capsule" fromto="0.008 0 -0.02 0 0 -0.25" size="0.038"/>
              <geom class="shell" type="capsule" fromto="0.008 0 -0.03 0.008 0 -0.12" size="0.041"/>
              <geom class="shell" type="ellipsoid" pos="0.004 0 -0.15" size="0.04 0.036 0.13"/>
              <geom class="shell" type="capsule" fromto="0 0 -0.15 0 0 -0.275" size="0.023"/>
              <body name="right_ankle_pitch_link" pos="0 9.4445e-05 -0.30001">
                <joint name="right_ankle_pitch_joint" axis="0 1 0" range="-0.87267 0.5236"/>
                <inertial mass="0.074" pos="-0.007269 0 0.011137" quat="0.603053 0.369225 0.369225 0.603053" diaginertia="1.89e-05 1.40805e-05 6.9195e-06"/>
                <geom class="dark" type="sphere" pos="0 0 0" size="0.025"/>
                <body name="right_ankle_roll_link" pos="0 0 -0.017558">
                  <joint name="right_ankle_roll_joint" axis="1 0 0" range="-0.2618 0.2618"/>
                  <inertial mass="0.608" pos="0.026505 0 -0.016425" quat="0.000481092 0.728482 0.000618967 0.685065" diaginertia="0.00167218 0.0016161 0.000217621"/>
                  <geom name="right_foot" class="right_leg" type="box" pos="0.035 0 -0.023" size="0.09 0.032 0.012"/>
                  <geom class="dark" type="box" pos="0.035 0 -0.028" size="0.072 0.033 0.007"/>
                  <geom class="dark" type="cylinder" fromto="0.105 0 -0.035 0.105 0 -0.021" size="0.033"/>
                  <geom class="dark" type="cylinder" fromto="-0.032 0 -0.035 -0.032 0 -0.021" size="0.033"/>
                  <geom class="dark" type="ellipsoid" pos="0.03 0 -0.014" size="0.09 0.031 0.02"/>
                </body>
              </body>
            </body>
          </body>
        </body>
      </body>
      <body name="waist_yaw_link">
        <joint name="waist_yaw_joint" axis="0 0 1" range="-2.618 2.618"/>
        <inertial mass="0.214" pos="0.003494 0.000233 0.018034" quat="0.289697 0.591001 -0.337795 0.672821" diaginertia="0.000163531 0.000107714 0.000102205"/>
        <geom class="dark" type="cylinder" fromto="0 0 -0.01 0 0 0.055" size="0.043"/>
        <body name="waist_roll_link" pos="-0.0039635 0 0.044">
          <joint name="waist_roll_joint" axis="1 0 0" range="-0.52 0.52"/>
          <inertial mass="0.086" pos="0 2.3e-05 0" quat="0.5 0.5 -0.5 0.5" diaginertia="8.245e-06 7.079e-06 6.339e-06"/>
          <body name="torso_link">
            <joint name="waist_pitch_joint" axis="0 1 0" range="-0.52 0.52"/>
            <inertial mass="7.818" pos="0.00203158 0.000339683 0.184568" quat="0.999803 -6.03319e-05 0.0198256 0.00131986" diaginertia="0.121847 0.109825 0.0273735"/>
            <geom name="chest" class="trunk" type="capsule" fromto="0.005 -0.03 0.22 0.005 0.03 0.22" size="0.08"/>
            <geom name="belly" class="trunk" type="capsule" fromto="0.005 -0.02 0.09 0.005 0.02 0.09" size="0.075"/>
            <geom name="head" class="trunk" type="sphere" pos="0.008 0 0.41" size="0.075"/>
            <geom class="shell" type="ellipsoid" pos="0.006 0 0.13" size="0.072 0.088 0.14"/>
            <geom class="shell" type="capsule" fromto="0.006 -0.038 0.225 0.006 0.038 0.225" size="0.074"/>
            <geom class="shell" type="ellipsoid" pos="0.008 0 0.18" size="0.077 0.103 0.11"/>
            <geom class="dark" type="box" pos="-0.052 0 0.17" size="0.022 0.052 0.08"/>
            <geom class="dark" type="cylinder" fromto="0 0 0.28 0 0 0.35" size="0.03"/>
            <geom class="dark" type="ellipsoid" pos="0.006 0 0.405" size="0.07 0.068 0.084"/>
            <geom class="glow" type="ellipsoid" pos="0.036 0 0.405" size="0.044 0.052 0.058"/>
            <geom class="dark" type="ellipsoid" pos="0.042 0 0.405" size="0.042 0.046 0.052"/>
            <body name="left_shoulder_pitch_link" pos="0.0039563 0.10022 0.24778" quat="0.990264 0.139201 1.38722e-05 -9.86868e-05">
              <joint name="left_shoulder_pitch_joint" axis="0 1 0" range="-3.0892 2.6704"/>
              <inertial mass="0.718" pos="0 0.035892 -0.011628" quat="0.654152 0.0130458 -0.326267 0.68225" diaginertia="0.000465864 0.000432842 0.000406394"/>
              <geom class="dark" type="cylinder" fromto="0 -0.01 0 0 0.03 -0.004" size="0.036"/>
              <body name="left_shoulder_roll_link" pos="0 0.038 -0.013831" quat="0.990268 -0.139172 0 0">
                <joint name="left_shoulder_roll_joint" axis="1 0 0" range="-1.5882 2.2515"/>
                <inertial mass="0.643" pos="-0.000227 0.00727 -0.063243" quat="0.701256 -0.0196223 -0.00710317 0.712604" diaginertia="0.000691311 0.000618011 0.000388977"/>
                <geom class="shell" type="sphere" pos="0 0.003 0" size="0.044"/>
                <geom class="shell" type="capsule" fromto="0 0.005 -0.02 0 0.006 -0.08" size="0.034"/>
                <body name="left_shoulder_yaw_link" pos="0 0.00624 -0.1032">
                  <joint name="left_shoulder_yaw_joint" axis="0 0 1" range="-2.618 2.618"/>
                  <inertial mass="0.734" pos="0.010773 -0.002949 -0.072009" quat="0.716879 -0.0964829 -0.0679942 0.687134" diaginertia="0.00106187 0.00103217 0.000400661"/>
                  <geom name="left_upper_arm" class="left_arm" type="capsule" fromto="0 0 0.09 0.012 0 -0.075" size="0.035"/>
                  <geom class="shell" type="capsule" fromto="0 0 0 0.012 0 -0.06" size="0.032"/>
                  <geom class="dark" type="cylinder" fromto="0.016 -0.034 -0.08 0.016 0.034 -0.08" size="0.03"/>
                  <body name="left_elbow_link" pos="0.015783 0 -0.080518">
                    <joint name="left_elbow_joint" axis="0 1 0" range="-1.0472 2.0944"/>
                    <inertial mass="0.6" pos="0.064956 0.004454 -0.010062" quat="0.541765 0.636132 0.388821 0.388129" diaginertia="0.000443035 0.000421612 0.000259353"/>
                    <geom name="left_forearm" class="left_arm" type="capsule" fromto="0.01 0 -0.01 0.13 0 -0.01" size="0.03"/>
                    <geom class="shell" type="capsule" fromto="0.02 0 -0.008 0.09 0 -0.01" size="0.031"/>
                    <body name="left_wrist_roll_link" pos="0.1 0.00188791 -0.01">
                      <joint name="left_wrist_roll_joint" axis="1 0 0" range="-1.97222 1.97222"/>
                      <inertial mass="0.085445" pos="0.0171394 0.000537591 4.8864e-07" quat="0.575338 0.411667 -0.574906 0.411094" diaginertia="5.48211e-05 4.96646e-05 3.57798e-05"/>
                      <geom class="shell" type="cylinder" fromto="0 0 0 0.035 0 0" size="0.028"/>
                      <body name="left_wrist_pitch_link" pos="0.038 0 0">
                        <joint name="left_wrist_pitch_joint" axis="0 1 0" range="-1.61443 1.61443"/>
                        <inertial mass="0.48405" pos="0.0229999 -0.00111685 -0.00111658" quat="0.249998 0.661363 0.293036 0.643608" diaginertia="0.000430353 0.000429873 0.000164648"/>
                        <geom class="shell" type="capsule" fromto="0 0 0 0.04 0 0" size="0.027"/>
                        <body name="left_wrist_yaw_link" pos="0.046 0 0">
                          <joint name="left_wrist_yaw_joint" axis="0 0 1" range="-1.61443 1.61443"/>
                          <inertial mass="0.254576" pos="0.0708244 0.000191745 0.00161742" quat="0.510571 0.526295 0.468078 0.493188" diaginertia="0.000646113 0.000559993 0.000147566"/>
                          <geom name="left_hand" class="left_arm" type="capsule" fromto="0.02 0 0 0.13 -0.005 0" size="0.033"/>
                          <geom class="dark" type="cylinder" fromto="0.01 0 0 0.045 0 0" size="0.023"/>
                          <geom class="dark" type="ellipsoid" pos="0.085 0 0" size="0.05 0.018 0.038"/>
                          <geom class="dark" type="ellipsoid" pos="0.13 -0.012 0" size="0.04 0.014 0.034"/>
                          <geom class="dark" type="capsule" fromto="0.07 -0.008 0.025 0.105 -0.022 0.05" size="0.01"/>
                        </body>
                      </body>
                    </body>
                  </body>
                </body>
              </body>
            </body>
            <body name="right_shoulder_pitch_link" pos="0.0039563 -0.10021 0.24778" quat="0.990264 -0.139201 1.38722e-05 9.86868e-05">
              <joint name="right_shoulder_pitch_joint" axis="0 1 0" range="-3.0892 2.6704"/>
              <inertial mass="0.718" pos="0 -0.035892 -0.011628" quat="0.68225 -0.326267 0.0130458 0.654152" diaginertia="0.000465864 0.000432842 0.000406394"/>
              <geom class="dark" type="cylinder" fromto="0 0.01 0 0 -0.03 -0.004" size="0.036"/>
              <body name="right_shoulder_roll_link" pos="0 -0.038 -0.013831" quat="0.990268 0.139172 0 0">
                <joint name="right_shoulder_roll_joint" axis="1 0 0" range="-2.2515 1.5882"/>
                <inertial mass="0.643" pos="-0.000227 -0.00727 -0.063243" quat="0.712604 -0.00710317 -0.0196223 0.701256" diaginertia="0.000691311 0.000618011 0.000388977"/>
                <geom class="shell" type="sphere" pos="0 -0.003 0" size="0.044"/>
                <geom class="shell" type="capsule" fromto="0 -0.005 -0.02 0 -0.006 -0.08" size="0.034"/>
                <body name="right_shoulder_yaw_link" pos="0 -0.00624 -0.1032">
                  <joint name="right_shoulder_yaw_joint" axis="0 0 1" range="-2.618 2.618"/>
                  <inertial mass="0.734" pos="0.010773 0.002949 -0.072009" quat="0.687134 -0.0679942 -0.0964829 0.716879" diaginertia="0.00106187 0.00103217 0.000400661"/>
                  <geom name="right_upper_arm" class="right_arm" type="capsule" fromto="0 0 0.09 0.012 0 -0.075" size="0.035"/>
                  <geom class="shell" type="capsule" fromto="0 0 0 0.012 0 -0.06" size="0.032"/>
                  <geom class="dark" type="cylinder" fromto="0.016 0.034 -0.08 0.016 -0.034 -0.08" size="0.03"/>
                  <body name="right_elbow_link" pos="0.015783 0 -0.080518">
                    <joint name="right_elbow_joint" axis="0 1 0" range="-1.0472 2.0944"/>
                    <inertial mass="0.6" pos="0.064956 -0.004454 -0.010062" quat="0.388129 0.388821 0.636132 0.541765" diaginertia="0.000443035 0.000421612 0.000259353"/>
                    <geom name="right_forearm" class="right_arm" type="capsule" fromto="0.01 0 -0.01 0.13 0 -0.01" size="0.03"/>
                    <geom class="shell" type="capsule" fromto="0.02 0 -0.008 0.09 0 -0.01" size="0.031"/>
                    <body name="right_wrist_roll_link" pos="0.1 -0.00188791 -0.01">
                      <joint name="right_wrist_roll_joint" axis="1 0 0" range="-1.97222 1.97222"/>
                      <inertial mass="0.085445" pos="0.0171394 -0.000537591 4.8864e-07" quat="0.411667 0.575338 -0.411094 0.574906" diaginertia="5.48211e-05 4.96646e-05 3.57798e-05"/>
                      <geom class="shell" type="cylinder" fromto="0 0 0 0.035 0 0" size="0.028"/>
                      <body name="right_wrist_pitch_link" pos="0.038 0 0">
                        <joint name="right_wrist_pitch_joint" axis="0 1 0" range="-1.61443 1.61443"/>
                        <inertial mass="0.48405" pos="0.0229999 0.00111685 -0.00111658" quat="0.643608 0.293036 0.661363 0.249998" diaginertia="0.000430353 0.000429873 0.000164648"/>
                        <geom class="shell" type="capsule" fromto="0 0 0 0.04 0 0" size="0.027"/>
                        <body name="right_wrist_yaw_link" pos="0.046 0 0">
                          <joint name="right_wrist_yaw_joint" axis="0 0 1" range="-1.61443 1.61443"/>
                          <inertial mass="0.254576" pos="0.0708244 -0.000191745 0.00161742" quat="0.493188 0.468078 0.526295 0.510571" diaginertia="0.000646113 0.000559993 0.000147566"/>
                          <geom name="right_hand" class="right_arm" type="capsule" fromto="0.02 0 0 0.13 0.005 0" size="0.033"/>
                          <geom class="dark" type="cylinder" fromto="0.01 0 0 0.045 0 0" size="0.023"/>
                          <geom class="dark" type="ellipsoid" pos="0.085 0 0" size="0.05 0.018 0.038"/>
                          <geom class="dark" type="ellipsoid" pos="0.13 0.012 0" size="0.04 0.014 0.034"/>
                          <geom class="dark" type="capsule" fromto="0.07 0.008 0.025 0.105 0.022 0.05" size="0.01"/>
                        </body>
                      </body>
                    </body>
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
