package model

import (
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/windows"
)

func newPipe() (r, w *os.File, err error) {
	var read, write windows.Handle
	if err := windows.CreatePipe(&read, &write, nil, pipeSize); err != nil {
		return nil, nil, os.NewSyscallError("CreatePipe", err)
	}
	r, w = os.NewFile(uintptr(read), "|0"), os.NewFile(uintptr(write), "|1")
	if err := windows.SetHandleInformation(write, windows.HANDLE_FLAG_INHERIT, windows.HANDLE_FLAG_INHERIT); err != nil {
		r.Close()
		w.Close()
		return nil, nil, os.NewSyscallError("SetHandleInformation", err)
	}
	return r, w, nil
}

// pass gives cmd a file, and returns the number by which it will know it.
func pass(cmd *exec.Cmd, f *os.File) uintptr {
	cmd.SysProcAttr = &syscall.SysProcAttr{AdditionalInheritedHandles: []syscall.Handle{syscall.Handle(f.Fd())}}
	return f.Fd()
}
