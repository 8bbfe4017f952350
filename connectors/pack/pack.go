// Package pack carries a plugin's files: from its author's folder into the
// archive that is pinned, and from there into its cell.
package pack

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/landlock-lsm/go-landlock/landlock"
)

// maxSize bounds a plugin's files, which each of its cells holds in memory.
const maxSize = 512 << 20

// Write archives a file, or all in a folder but its top-level dot files, such
// as .git and .env. With no path the archive is empty. It holds no times or
// owners, so that the same files always give the same digest.
func Write(out io.Writer, path string) error {
	archive := tar.NewWriter(out)
	if path == "" {
		return archive.Close()
	}
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return fmt.Errorf("%w; give the connector's program or its folder", err)
	}
	room := int64(maxSize)
	err = filepath.WalkDir(path, func(file string, entry fs.DirEntry, err error) error {
		name, _ := filepath.Rel(path, file) // file is below path
		switch {
		case err != nil || name == "." && entry.IsDir():
			return err
		case name == ".":
			name = Program
		case strings.HasPrefix(name, ".") && entry.IsDir():
			return fs.SkipDir
		case strings.HasPrefix(name, "."):
			return nil
		}
		return add(archive, file, name, &room)
	})
	return errors.Join(err, archive.Close())
}

// Program is the name in the cell of a plugin that is a single file.
const Program = "./connector"

func add(archive *tar.Writer, file, name string, room *int64) error {
	info, err := os.Lstat(file)
	if err != nil {
		return err
	}
	header := tar.Header{Name: name, Mode: 0o444 | int64(info.Mode().Perm()&0o111)}
	switch {
	case info.IsDir():
		header.Typeflag = tar.TypeDir
	case info.Mode().IsRegular():
		header.Typeflag, header.Size = tar.TypeReg, info.Size()
	case info.Mode()&fs.ModeSymlink != 0: // kept as a link, so that it brings in nothing from outside
		header.Typeflag = tar.TypeSymlink
		header.Linkname, err = os.Readlink(file)
	default:
		return nil
	}
	if *room -= header.Size + 4096; *room < 0 {
		return errors.New("the connector's files take more than 512 MiB; put it in a folder of its own")
	}
	if err = errors.Join(err, archive.WriteHeader(&header)); err != nil || header.Size == 0 {
		return err
	}
	content, err := os.Open(file)
	if err != nil {
		return err
	}
	defer content.Close()
	_, err = io.Copy(archive, content)
	return err
}

// Install unpacks an archive into dir and moves there. From then on this
// process and its children can write only in /tmp, which is their home.
func Install(in io.Reader, dir string) error {
	if err := unpack(in, dir); err != nil {
		return fmt.Errorf("unpacking the connector: %w", err)
	}
	return errors.Join(os.Chdir(dir), os.Setenv("PWD", dir), os.Setenv("HOME", "/tmp"),
		// No cell starts without version 2, so only the right to truncate can be missing.
		landlock.V3.BestEffort().RestrictPaths(landlock.RODirs("/"), landlock.RWDirs("/tmp", "/dev").WithRefer()))
}

func unpack(in io.Reader, dir string) error {
	if err := os.Mkdir(dir, 0o755); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for archive := tar.NewReader(in); err == nil; {
		var header *tar.Header
		switch header, err = archive.Next(); {
		case err != nil:
		case header.Typeflag == tar.TypeDir:
			err = root.Mkdir(header.Name, 0o755)
		case header.Typeflag == tar.TypeSymlink:
			err = root.Symlink(header.Linkname, header.Name)
		default:
			var file *os.File
			if file, err = root.OpenFile(header.Name, os.O_CREATE|os.O_EXCL|os.O_WRONLY, fs.FileMode(header.Mode).Perm()); err == nil {
				_, err = io.Copy(file, archive)
				err = errors.Join(err, file.Close())
			}
		}
	}
	if err == io.EOF { //nolint:errorlint // Next returns EOF itself
		return nil
	}
	return err
}
