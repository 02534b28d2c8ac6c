# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Settings of TCP and of Open MPI over it, as NAME=VALUE words."""

# With both families on one device, Open MPI would see two links. Until it has
# a connection, it would spin for 10 ms between looks at its sockets.
TCP = "pml=ob1 btl=tcp,self btl_tcp_disable_family=6 mpi_event_tick_rate=1"
CUBIC = "net.ipv4.tcp_congestion_control=cubic"
DCTCP = "net.ipv4.tcp_congestion_control=dctcp"
LOWAT = f"{DCTCP} net.ipv4.tcp_notsent_lowat=4096"
UNPACED = "net.ipv4.tcp_pacing_ss_ratio=1000 net.ipv4.tcp_pacing_ca_ratio=1000"
ONE_FRAGMENT = "pml_ob1_send_pipeline_depth=1"


def fragments(size: int) -> str:
    return (f"{TCP} btl_tcp_flags=send,inplace btl_tcp_eager_limit={size} "
            f"btl_tcp_rndv_eager_limit={size} btl_tcp_max_send_size={size}")


# Three such send buffers just fill a link, so little can queue anywhere.
# One alone cannot fill it.
THROTTLED = f"{fragments(4096)} {ONE_FRAGMENT} btl_tcp_sndbuf=8192"
