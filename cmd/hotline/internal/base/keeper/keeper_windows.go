package keeper

import (
	"unsafe"

	"golang.org/x/sys/windows"
)

// Enter puts this process in a job, whose members all end when it does. Where
// that is refused, the work goes on without one.
func Enter() {
	job, err := windows.CreateJobObject(nil, nil) // Its handle is closed by the process's end.
	if err != nil {
		return
	}
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | windows.JOB_OBJECT_LIMIT_BREAKAWAY_OK
	if _, err := windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation, uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits))); err == nil {
		_ = windows.AssignProcessToJobObject(job, windows.CurrentProcess())
	}
}
