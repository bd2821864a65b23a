from environments import ReplayDataSet as ReplayDataSet
