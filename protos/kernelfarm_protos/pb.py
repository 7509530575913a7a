"""Every message and enum of the protocol, under one name."""

# ruff: noqa: F403
from kernelfarm_protos.v1.agent_service_pb2 import *  # type: ignore[assignment,unused-ignore]
from kernelfarm_protos.v1.blob_pb2 import *  # type: ignore[assignment,unused-ignore]
from kernelfarm_protos.v1.blob_service_pb2 import *  # type: ignore[assignment,unused-ignore]
from kernelfarm_protos.v1.call_pb2 import *  # type: ignore[assignment,unused-ignore]
from kernelfarm_protos.v1.device_pb2 import *  # type: ignore[assignment,unused-ignore]
from kernelfarm_protos.v1.event_pb2 import *  # type: ignore[assignment,unused-ignore]
from kernelfarm_protos.v1.farm_service_pb2 import *  # type: ignore[assignment,unused-ignore]
from kernelfarm_protos.v1.launch_pb2 import *  # type: ignore[assignment,unused-ignore]
from kernelfarm_protos.v1.timing_pb2 import *  # type: ignore[assignment,unused-ignore]
