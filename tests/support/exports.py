"""Small exports of our own making, one for each shape that the readers know. `|` stands for a tab.

Each has three samples 10 ms apart on a 1920 x 1080 screen: at (480, 270), lost, and at (960, 540).
"""

import json

SAMPLES = {
    "Tobii Pro Lab": """\
Recording timestamp [ms]|Sensor|Participant name|Recording resolution height [px]|Recording resolution width [px]|\
Event|Event value|Gaze point X [DACS px]|Gaze point Y [DACS px]|Pupil diameter left [mm]|Presented Stimulus name
990||Ann|1080|1920|ImageStimulusStart|cat||||
1000|Eye Tracker|Ann|1080|1920|||480|270|3,58|cat
1004|Mouse|Ann|1080|1920||||||cat
1010|Eye Tracker|Ann|1080|1920||||||cat
1020|Eye Tracker|Ann|1080|1920|||960|540|3,6|cat
""",
    "Tobii Pro Lab without units or sensor": """\
Recording timestamp|Eyetracker timestamp|Event|Gaze point left X|Gaze point left Y|Gaze point right X|Gaze point right Y
990000||RecordingStart||||
1000000|5|||| 480|270
1010000|6|||||
1020000|7||960|540||
""",
    "Tobii Studio": """\
Data properties:
Recording resolution:|1920 x 1080

Timestamp|Number|GazePointXLeft|GazePointYLeft|ValidityLeft|GazePointXRight|GazePointYRight|ValidityRight|\
GazePointX|GazePointY|Event|StimuliName|
1000|0|480,0|270|1|-1920|-1080|4|480|270||cat.bmp|
1005||||||||||KeyPress||
1010|1|700|700|2|700|700|2|0|0||cat.bmp|
1020|2|960|540|0|960|540|0|960|540||cat.bmp|
""",
    "Tobii Studio 3": """\
ParticipantName|RecordingResolution|MediaName|RecordingTimestamp|StudioEvent|GazePointX (ADCSpx)|GazePointY (ADCSpx)|\
ValidityLeft|ValidityRight
Ann|1920 x 1080|cat.png|999|ImageStart||||
Ann|1920 x 1080|cat.png|1000||480|270|0|4
Ann|1920 x 1080|cat.png|1010||0|0|4|4
Ann|1920 x 1080|cat.png|1020||960|540|0|0
""",
    "Tobii SDK log with pairs": """\
device_time_stamp,system_time_stamp,left_gaze_point_on_display_area,left_gaze_point_validity
5,1000000,"(0.25, 0.25)",1
6,1010000,"(nan, nan)",0
7,1020000,"(0.5, 0.5)",1
""",
    "Tobii SDK log in columns": """\
system_time_stamp;right_gaze_point_on_display_area_x;right_gaze_point_on_display_area_y;right_gaze_point_valid;\
left_gaze_point_on_display_area_x;left_gaze_point_on_display_area_y
1.0;0.25;0.25;True;;
1.01;0.1;0.1;False;;
1.02;0.5;0.5;True;;
""",
    "Tobii SDK log of version 3": """\
Time|LGazePos2dx|LGazePos2dy|LValidity|RGazePos2dx|RGazePos2dy|RValidity
1000000|0.25|0.25|0|-1|-1|4
1010000|-1|-1|4|-1|-1|4
1020000|0.5|0.5|0|0.5|0.5|0
""",
    "Tobii SDK log, PyGaze": """\
pygaze initiation report start
display resolution: 1920x1080
TimeStamp|Event|GazePointXLeft|GazePointYLeft|ValidityLeft|GazePointXRight|GazePointYRight|ValidityRight|\
PupilValidityLeft
1000||480|270|1|-1|-1|0|1
1004|a message
1010||-1|-1|0|-1|-1|0|0
1020||960|540|1|960|540|1|1
""",
    "SMI text": """\
## [iView]
## Subject:|Ann
## Calibration Area:|1920|1080
## Stimulus Dimension [mm]:|528|297
## Head Distance [mm]:|600
Time|Type|Trial|R POR X [px]|R POR Y [px]
999000|MSG|1|# Message: C:\\images\\cat.png
1000000|SMP|1|480.00|270.00
1010000|SMP|1|0.00|0.00
1020000|SMP|1|960.00|540.00
""",
    "SMI BeGaze": """\
RecordingTime [ms]|Trial|Stimulus|Participant|Category Group|Point of Regard Right X [px]|Point of Regard Right Y [px]
1000.0|Trial001|cat.png|Ann|Information|-|-
1000.0|Trial001|cat.png|Ann|Eye|480.0|270.0
1010.0|Trial001|cat.png|Ann|Eye|0.0|0.0
1020.0|Trial001|cat.png|Ann|Eye|960.0|540.0
""",
    "Gazepoint": """\
MEDIA_ID,MEDIA_NAME,TIME(2024/01/31 10:00:00.000),TIMETICK(f=10000000),FPOGX,FPOGY,FPOGS,FPOGD,FPOGID,FPOGV,\
BPOGX,BPOGY,BPOGV,USER,
0,cat,1.00000,5,0.3,0.3,1.0,0.1,1,1,0.25000,0.25000,1,,
0,cat,1.01000,6,0.3,0.3,1.0,0.2,1,0,0.25000,0.25000,0,,
0,cat,1.02000,7,0.3,0.3,1.1,0.3,2,1,0.50000,0.50000,1,,
""",
    "Pupil Core, on a surface": """\
world_timestamp,world_index,gaze_timestamp,x_norm,y_norm,x_scaled,y_scaled,on_surf,confidence
1.0,0,1.0,0.25,0.75,0.25,0.75,True,0.9
1.0,0,1.01,0.3,0.3,0.3,0.3,True,0.2
1.0,0,1.02,0.5,0.5,0.5,0.5,True,0.6
""",
    "Pupil Cloud, on a surface": """\
recording id,timestamp [ns],gaze detected on surface,gaze position on surface x [normalized],\
gaze position on surface y [normalized]
a1,1000000000,True,0.25,0.25
a1,1010000000,False,,
a1,1020000000,True,0.5,0.5
""",
    "EyeTribe log": """\
timestamp|time|fix|state|rawx|rawy|Lrawx|Lrawy|Rrawx|Rrawy
MSG|2024-01-31 10:00:00.000|990|start_recording
2024-01-31 10:00:00.010|1000|False|7|480|270|480|270|0.0|0.0
2024-01-31 10:00:00.020|1010|False|8|0.0|0.0|5|5|0.0|0.0
2024-01-31 10:00:00.030|1020|True|7|960|540|960|540|960|540
MSG|2024-01-31 10:00:00.040|1030|stop_recording
""",
    "EyeTribe JSON log": '{"category":"heartbeat","statuscode":200}\n'
    + "".join(
        json.dumps({"category": "tracker", "values": {"frame": {"lefteye": {}, "raw": {"x": x, "y": y}, "time": t}}})
        + "\n"
        for t, x, y in [(1000, 480, 270), (1010, 0, 0), (1020, 960, 540)]
    ),
    "EyeLink ASC": """\
** CONVERTED FROM test.edf
MSG|900 DISPLAY_COORDS = 0 0 1919 1079
MSG|950 !CAL
   5113.4  99.7  1.5  2.5
MSG|990 TRIALID 1
START|1000 |RIGHT|SAMPLES|EVENTS
PRESCALER|1
SAMPLES|GAZE|RIGHT|HTARGET|RATE| 100.00|TRACKING|CR|FILTER|2
1000|  480.0|  270.0|  278.0|... | 5069.0| 3637.0|  577.5 .............
SBLINK R 1010
1010|   .|   .|    0.0|... | 5069.0| 3637.0|  577.5 .............
1020|  960.0|  540.0|  278.0|... | 5069.0| 3637.0|  577.5 .............
END|1021 |SAMPLES|EVENTS|RES|  36.39|  36.07
MSG|1050 TRIAL_RESULT 0
""",
    "EyeLink Data Viewer samples": """\
RECORDING_SESSION_LABEL|TRIAL_INDEX|TIMESTAMP|LEFT_GAZE_X|LEFT_GAZE_Y|RIGHT_GAZE_X|RIGHT_GAZE_Y|RIGHT_PUPIL_SIZE|\
SAMPLE_MESSAGE|condition
Ann|1|1000|.|.|480.0|270.0|278.0|SYNCTIME|hard
Ann|1|1010|.|.|.|.|.|.|hard
Ann|1|1020|.|.|960.0|540.0|278.0|.|hard
""",
    "EyeLink ASC of samples alone": """\
1000  480.0  270.0  278.0  480.0  270.0  278.0 .....
1010      .      .    0.0      .      .    0.0 .C...
1020      .      .    0.0  960.0  540.0  278.0 .C...
""",
}

# Two fixations: at 1 s for 200 ms on (480, 270), and at 1.3 s for 100 ms on (960, 540).
FIXATIONS = {
    "EyeLink ASC": """\
START|1000 |LEFT|RIGHT|EVENTS
EVENTS|GAZE|LEFT|RIGHT|RATE| 500.00
EFIX L   1000|1198|200|  480.0|  270.0|    978
EFIX R   1002|1198|198|  485.0|  275.0|    978
EFIX R   1300|1398|100|  965.0|  545.0|    978
EFIX L   1300|1398|100|  960.0|  540.0|    978
""",
    "Tobii Pro Lab fixations": """\
Recording timestamp [ms]|Eye movement type|Gaze event duration [ms]|Eye movement type index|\
Fixation point X [DACS px]|Fixation point Y [DACS px]
1000|Fixation|200|1|480|270
1100|Fixation|200|1|480|270
1200|Saccade|100|1||
1300|Fixation|100|2|960|540
""",
    "EyeLink Data Viewer fixations": """\
RECORDING_SESSION_LABEL|TRIAL_INDEX|EYE_USED|CURRENT_FIX_START|CURRENT_FIX_DURATION|CURRENT_FIX_X|CURRENT_FIX_Y|\
CURRENT_FIX_INTEREST_AREA_LABEL|condition
Ann|1|RIGHT|1000|200|480.0|270.0|.|hard
Ann|1|RIGHT|1300|100|960.0|540.0|cat|hard
""",
    "Tobii Studio fixations": """\
Participant:|Ann

FixationIndex|Timestamp|FixationDuration|MappedFixationPointX|MappedFixationPointY|StimuliName|MediaPosX|MediaPosY
1|1000|200|380|220|cat.png|100|50
2|1300|100|860|490|cat.png|100|50
""",
    "SMI events": """\
[BeGaze]
Subject:|Ann
Table Header for Fixations:
Event Type|Trial|Number|Start|End|Duration|Location X|Location Y
Table Header for User Events:
Event Type|Trial|Number|Start|Description
UserEvent|1|1|900000|# Message: cat.png
Fixation L|1|1|1000000|1200000|200000|480.00|270.00
Saccade L|1|1|1200000|1300000|100000|480.00|270.00|960.00|540.00
Fixation L|1|2|1300000|1400000|100000|960.00|540.00
Fixation R|1|1|1000000|1200000|200000|485.00|275.00
""",
    "SMI BeGaze events": """\
Trial|Stimulus|Participant|Category|Eye L/R|Event Start Trial Time [ms]|Event Duration [ms]|\
Fixation Position X [px]|Fixation Position Y [px]
Trial001|cat.png|Ann|Fixation|Right|1000|200|480|270
Trial001|cat.png|Ann|Saccade|Right|1200|100|-|-
Trial001|cat.png|Ann|Fixation|Right|1300|100|960|540
Trial001|cat.png|Ann|Fixation|Left|1000|200|485|275
""",
    "Gazepoint fixations": """\
MEDIA_ID,TIME(2024/01/31 10:00:00.000),FPOGX,FPOGY,FPOGS,FPOGD,FPOGID,FPOGV,BPOGX,BPOGY,BPOGV
0,1.2,0.25,0.25,1.0,0.2,1,1,0.3,0.3,1
0,1.4,0.5,0.5,1.3,0.1,2,1,0.6,0.6,1
""",
    "Pupil Core fixations, on a surface": """\
world_timestamp,fixation_id,start_timestamp,duration,norm_pos_x,norm_pos_y,on_surf
1.0,1,1.0,200,0.25,0.75,True
1.1,1,1.0,200,0.25,0.75,True
1.3,2,1.3,100,0.5,0.5,True
""",
    "Pupil Cloud fixations, on a surface": """\
recording id,start timestamp [ns],duration [ms],fixation detected on surface,fixation x [normalized],\
fixation y [normalized]
a1,1000000000,200,True,0.25,0.25
a1,1300000000,100,True,0.5,0.5
""",
}

SCENE_CAMERA = {
    "Pupil Core": "gaze_timestamp,confidence,norm_pos_x,norm_pos_y\n1.0,0.9,0.25,0.75\n",
    "Pupil Cloud": "timestamp [ns],gaze x [px],gaze y [px],worn\n1000000000,480,270,1.0\n",
    "Tobii Pro Lab, glasses": "Recording timestamp [ms]|Gaze point X|Gaze point Y|Gaze point 3D X\n1000|480|270|5\n",
    "SMI text": "Time|Type|Trial|B POR X [px]|B POR Y [px]\n1000000|SMP|1|480|270\n",
}


def write(folder, content, name="p1.txt"):
    (folder / name).write_bytes(content.replace("|", "\t").encode())
    return folder / name
