<?xml version="1.0" encoding="UTF-8"?>
<!-- Hides Hadoop's large file of this name, which would be parsed anew for every data file. -->
<configuration/>
