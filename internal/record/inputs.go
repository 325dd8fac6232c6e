package record

import "sandchain/internal/sandbox"

// SetInputs records what the working folder holds as the code begins, all but the modification times.
func (x *Execution) SetInputs(files []sandbox.File) {
	m := &x.Meta
	m.InputLinks = map[string]string{}
	for _, f := range files {
		switch f.Type {
		case sandbox.Regular:
			m.InputFiles = append(m.InputFiles, InputFile{Name: f.Name, Size: f.Size, SHA256: f.SHA256, Executable: f.Executable})
		case sandbox.EmptyFolder:
			m.InputFolders = append(m.InputFolders, f.Name)
		case sandbox.Link:
			m.InputLinks[f.Name] = f.Target
		}
	}
}

// Inputs returns what SetInputs recorded.
func (x *Execution) Inputs() []sandbox.File {
	var files []sandbox.File
	for _, f := range x.Meta.InputFiles {
		files = append(files, sandbox.File{Name: f.Name, Size: f.Size, SHA256: f.SHA256, Executable: f.Executable})
	}
	for _, name := range x.Meta.InputFolders {
		files = append(files, sandbox.File{Name: name, Type: sandbox.EmptyFolder})
	}
	for name, target := range x.Meta.InputLinks {
		files = append(files, sandbox.File{Name: name, Type: sandbox.Link, Target: target})
	}
	return files
}
