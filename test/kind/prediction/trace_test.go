package prediction_test

import (
	"encoding/csv"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/taintctl/taintctl/internal/cluster/clustertest"
)

// readTrace takes the sizes from Alibaba's cluster-trace-gpu-v2023. A pod that shares a GPU asks for a whole one.
func readTrace(t *testing.T, folder string) clustertest.Sizes {
	return clustertest.Sizes{
		Nodes: readSizes(t, filepath.Join(folder, "openb_node_list_all_node.csv"), "gpu"),
		Pods:  readSizes(t, filepath.Join(folder, "openb_pod_list_gpuspec33.csv"), "num_gpu"),
	}
}

func readSizes(t *testing.T, path, gpus string) (sizes []clustertest.Size) {
	file, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	rows, err := csv.NewReader(file).ReadAll()
	if err != nil || len(rows) < 2 {
		t.Fatalf("%s has no rows to read: %v", path, err)
	}
	sizes = make([]clustertest.Size, len(rows)-1)
	for i, name := range []string{"cpu_milli", "memory_mib", gpus} {
		column := slices.Index(rows[0], name)
		if column < 0 {
			t.Fatalf("%s has no column %s", path, name)
		}
		for j, row := range rows[1:] {
			sizes[j][i], err = strconv.Atoi(row[column])
			if err != nil {
				t.Fatalf("%s, line %d: %v", path, j+2, err)
			}
		}
	}
	return sizes
}
