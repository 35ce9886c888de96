package doctor

const (
	// A server with one descriptor for each client soon needs more than this.
	fewFiles = 8192
	// Linux's own default for somaxconn has been 4096 since 5.4.
	shortQueue = 1024
	fewPorts   = 10000
	// timeWaitSeconds is how long a closed connection holds its port.
	timeWaitSeconds = 60
)

func (e *exam) openFiles() Check {
	const name = "open-files"
	// Every Go program, hotline included, raises its soft limit to the hard one as it starts.
	limit := e.fileLimit
	if limit == 0 {
		return check(name, Unknown, "the limit cannot be read from /proc")
	}
	c := check(name, OK, "the limit is %d", limit)
	if e.open > 0 && e.pid != 0 {
		c = check(name, OK, "%d open, of a limit of %d", e.open, limit)
	}
	if limit >= fewFiles && e.open < limit/5*4 {
		return c
	}
	c, wanted := c.warn("at the limit, Accept and Dial fail"), max(65536, 2*limit)
	if e.pid != 0 {
		c = c.cure("sudo prlimit --pid %d --nofile=%d", e.pid, wanted)
	}
	return c.cure("LimitNOFILE=%d in systemd, or --ulimit nofile=%[1]d in Docker", wanted)
}

// otherNetwork returns an Unknown check if the process has a network namespace
// of its own, because /proc/sys/net shows only the reader's.
func (e *exam) otherNetwork(name string) (Check, bool) {
	c := check(name, Unknown, "process %d has a network namespace of its own", e.pid)
	if e.network == 0 {
		c = check(name, Unknown, "the network namespace of process %d cannot be read", e.pid)
	}
	return c.cure("sudo nsenter --target %d --net hotline doctor %[1]d", e.pid), e.pid != 0 && e.ownNetwork != e.network
}

func (e *exam) acceptQueue() Check {
	const name = "accept-queue"
	if c, other := e.otherNetwork(name); other {
		return c
	}
	length, ok := e.setting("net.core.somaxconn")
	if !ok {
		return check(name, Unknown, "net.core.somaxconn cannot be read")
	}
	c := check(name, OK, "net.core.somaxconn is %d, and this network's listeners have overflowed %d times", length, e.overflows)
	switch {
	case length < shortQueue:
		c = c.warn("a burst of connections is dropped, and each client waits a second")
	case e.overflows > 0:
		c = c.warn("those clients waited a second or more")
	default:
		return c
	}
	return c.cure("sudo sysctl net.core.somaxconn=%d, then restart the server", max(4096, min(2*length, 65535), length))
}

// portUse returns the size of the range for outgoing connections, and the
// sockets in TIME_WAIT.
func (e *exam) portUse() (ports, waiting int, ok bool) {
	bounds := e.sysctl("net.ipv4.ip_local_port_range")
	if len(bounds) != 2 {
		return 0, e.waiting, false
	}
	return bounds[1] - bounds[0] + 1, e.waiting, true
}

func (e *exam) ports() Check {
	const name = "ports"
	if c, other := e.otherNetwork(name); other {
		return c
	}
	ports, waiting, ok := e.portUse()
	if !ok {
		return check(name, Unknown, "net.ipv4.ip_local_port_range cannot be read")
	}
	c := check(name, OK, "%d for outgoing connections, or about %d new ones per second to one address", ports, ports/timeWaitSeconds)
	const widest = 65535 - 10240 + 1
	if ports < fewPorts || waiting > ports/2 && ports < widest {
		return c.warn("when they run out, Dial fails").cure("sudo sysctl net.ipv4.ip_local_port_range='10240 65535'")
	}
	return c
}

func (e *exam) timeWait() Check {
	const name = "time-wait"
	if c, other := e.otherNetwork(name); other {
		return c
	}
	reuse, ok := e.setting("net.ipv4.tcp_tw_reuse")
	if !ok {
		return check(name, Unknown, "net.ipv4.tcp_tw_reuse cannot be read")
	}
	mode := map[int]string{0: "off", 1: "on", 2: "on for loopback only"}[reuse]
	if stamps, ok := e.setting("net.ipv4.tcp_timestamps"); ok && stamps == 0 {
		mode = "off, because TCP timestamps are off"
	}
	ports, waiting, _ := e.portUse()
	c := check(name, OK, "%d sockets are in TIME_WAIT, and their reuse is %s", waiting, mode)
	if waiting <= ports/2 || mode == "on" {
		return c
	}
	return c.warn("if they are outgoing connections, the ports may run out").
		cure("reuse connections: raise http.Transport.MaxIdleConnsPerHost, and read each body to its end").
		cure("sudo sysctl net.ipv4.tcp_tw_reuse=1 net.ipv4.tcp_timestamps=1")
}
