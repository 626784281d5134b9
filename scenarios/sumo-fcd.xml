<?xml version="1.0" encoding="UTF-8"?>
<!-- Written by Eclipse SUMO 1.29.0. docs/scenarios.md has the commands. -->
<fcd-export>
    <timestep time="60.00">
        <vehicle id="car10" x="-55.78" y="-18.40" type="DEFAULT_VEHTYPE" speed="13.83"/>
        <vehicle id="car11" x="-34.90" y="-15.20" type="DEFAULT_VEHTYPE" speed="12.29"/>
        <vehicle id="car12" x="-18.40" y="48.63" type="DEFAULT_VEHTYPE" speed="7.47"/>
        <vehicle id="car13" x="58.40" y="3.75" type="DEFAULT_VEHTYPE" speed="13.49"/>
        <vehicle id="car14" x="55.20" y="25.86" type="DEFAULT_VEHTYPE" speed="16.56"/>
        <vehicle id="car15" x="-101.60" y="84.90" type="DEFAULT_VEHTYPE" speed="13.89"/>
        <vehicle id="car9" x="-24.80" y="3.65" type="DEFAULT_VEHTYPE" speed="10.61"/>
        <vehicle id="truck2" x="-85.80" y="-95.20" type="truck_truck" speed="5.50"/>
        <vehicle id="truck3" x="-122.80" y="-21.60" type="truck_truck" speed="9.35"/>
        <person id="walker0" x="-27.66" y="67.11" type="DEFAULT_PEDTYPE" speed="1.08"/>
        <person id="walker1" x="8.14" y="-13.28" type="DEFAULT_PEDTYPE" speed="1.20"/>
    </timestep>
    <timestep time="60.50">
        <vehicle id="car10" x="-63.03" y="-18.40" type="DEFAULT_VEHTYPE" speed="14.95"/>
        <vehicle id="car11" x="-41.30" y="-15.20" type="DEFAULT_VEHTYPE" speed="12.98"/>
        <vehicle id="car12" x="-18.73" y="51.88" type="DEFAULT_VEHTYPE" speed="6.64"/>
        <vehicle id="car13" x="58.40" y="-2.98" type="DEFAULT_VEHTYPE" speed="13.44"/>
        <vehicle id="car14" x="55.20" y="17.60" type="DEFAULT_VEHTYPE" speed="16.49"/>
        <vehicle id="car15" x="-101.60" y="77.64" type="DEFAULT_VEHTYPE" speed="14.88"/>
        <vehicle id="car9" x="-24.80" y="-1.67" type="DEFAULT_VEHTYPE" speed="10.66"/>
        <vehicle id="truck2" x="-88.75" y="-95.20" type="truck_truck" speed="6.15"/>
        <vehicle id="truck3" x="-118.53" y="-21.60" type="truck_truck" speed="7.74"/>
        <person id="walker0" x="-27.14" y="67.38" type="DEFAULT_PEDTYPE" speed="1.13"/>
        <person id="walker1" x="8.77" y="-13.28" type="DEFAULT_PEDTYPE" speed="1.28"/>
    </timestep>
    <timestep time="61.00">
        <vehicle id="car10" x="-70.04" y="-18.40" type="DEFAULT_VEHTYPE" speed="13.14"/>
        <vehicle id="car11" x="-47.78" y="-15.20" type="DEFAULT_VEHTYPE" speed="12.97"/>
        <vehicle id="car12" x="-19.51" y="55.46" type="DEFAULT_VEHTYPE" speed="7.87"/>
        <vehicle id="car13" x="58.40" y="-9.71" type="DEFAULT_VEHTYPE" speed="13.47"/>
        <vehicle id="car14" x="55.20" y="9.33" type="DEFAULT_VEHTYPE" speed="16.55"/>
        <vehicle id="car15" x="-101.60" y="70.18" type="DEFAULT_VEHTYPE" speed="14.92"/>
        <vehicle id="car9" x="-24.80" y="-7.00" type="DEFAULT_VEHTYPE" speed="10.69"/>
        <vehicle id="truck2" x="-91.99" y="-95.20" type="truck_truck" speed="6.71"/>
        <vehicle id="truck3" x="-115.26" y="-21.60" type="truck_truck" speed="5.74"/>
        <person id="walker0" x="-27.12" y="67.36" type="DEFAULT_PEDTYPE" speed="1.02"/>
        <person id="walker1" x="9.39" y="-13.28" type="DEFAULT_PEDTYPE" speed="1.32"/>
    </timestep>
    <timestep time="61.50">
        <vehicle id="car10" x="-75.93" y="-18.40" type="DEFAULT_VEHTYPE" speed="10.89"/>
        <vehicle id="car11" x="-54.24" y="-15.20" type="DEFAULT_VEHTYPE" speed="12.98"/>
        <vehicle id="car12" x="-21.86" y="58.88" type="DEFAULT_VEHTYPE" speed="8.81"/>
        <vehicle id="car13" x="58.40" y="-16.43" type="DEFAULT_VEHTYPE" speed="13.47"/>
        <vehicle id="car14" x="55.20" y="1.06" type="DEFAULT_VEHTYPE" speed="16.58"/>
        <vehicle id="car15" x="-101.60" y="62.72" type="DEFAULT_VEHTYPE" speed="14.95"/>
        <vehicle id="car9" x="-24.80" y="-12.33" type="DEFAULT_VEHTYPE" speed="10.66"/>
        <vehicle id="truck2" x="-95.50" y="-95.20" type="truck_truck" speed="7.19"/>
        <vehicle id="truck3" x="-112.45" y="-21.60" type="truck_truck" speed="5.86"/>
        <person id="walker0" x="-26.56" y="67.36" type="DEFAULT_PEDTYPE" speed="1.14"/>
        <person id="walker1" x="9.99" y="-13.28" type="DEFAULT_PEDTYPE" speed="1.16"/>
    </timestep>
    <timestep time="62.00">
        <vehicle id="car10" x="-80.71" y="-18.40" type="DEFAULT_VEHTYPE" speed="8.64"/>
        <vehicle id="car11" x="-60.69" y="-15.20" type="DEFAULT_VEHTYPE" speed="12.97"/>
        <vehicle id="car12" x="-25.25" y="60.86" type="DEFAULT_VEHTYPE" speed="6.98"/>
        <vehicle id="car13" x="58.40" y="-23.17" type="DEFAULT_VEHTYPE" speed="13.47"/>
        <vehicle id="car14" x="55.20" y="-7.21" type="DEFAULT_VEHTYPE" speed="16.47"/>
        <vehicle id="car15" x="-101.60" y="55.26" type="DEFAULT_VEHTYPE" speed="14.90"/>
        <vehicle id="car9" x="-24.80" y="-17.63" type="DEFAULT_VEHTYPE" speed="10.58"/>
        <vehicle id="truck2" x="-99.25" y="-95.20" type="truck_truck" speed="7.73"/>
        <vehicle id="truck3" x="-109.34" y="-21.60" type="truck_truck" speed="6.40"/>
        <person id="walker0" x="-26.00" y="67.36" type="DEFAULT_PEDTYPE" speed="1.19"/>
        <person id="walker1" x="10.62" y="-13.28" type="DEFAULT_PEDTYPE" speed="1.28"/>
    </timestep>
    <timestep time="62.50">
        <vehicle id="car10" x="-84.35" y="-18.40" type="DEFAULT_VEHTYPE" speed="6.39"/>
        <vehicle id="car11" x="-67.15" y="-15.20" type="DEFAULT_VEHTYPE" speed="12.96"/>
        <vehicle id="car12" x="-28.46" y="61.32" type="DEFAULT_VEHTYPE" speed="6.86"/>
        <vehicle id="car13" x="58.40" y="-29.89" type="DEFAULT_VEHTYPE" speed="13.39"/>
        <vehicle id="car14" x="55.20" y="-15.47" type="DEFAULT_VEHTYPE" speed="16.53"/>
        <vehicle id="car15" x="-101.60" y="47.81" type="DEFAULT_VEHTYPE" speed="14.91"/>
        <vehicle id="car9" x="-24.80" y="-22.93" type="DEFAULT_VEHTYPE" speed="10.56"/>
        <vehicle id="truck2" x="-103.27" y="-95.20" type="truck_truck" speed="8.24"/>
        <vehicle id="truck3" x="-105.99" y="-21.60" type="truck_truck" speed="6.89"/>
        <person id="walker0" x="-25.45" y="67.36" type="DEFAULT_PEDTYPE" speed="1.17"/>
        <person id="walker1" x="11.25" y="-13.28" type="DEFAULT_PEDTYPE" speed="1.24"/>
    </timestep>
    <timestep time="63.00">
        <vehicle id="car10" x="-86.87" y="-18.40" type="DEFAULT_VEHTYPE" speed="4.14"/>
        <vehicle id="car11" x="-73.44" y="-15.20" type="DEFAULT_VEHTYPE" speed="11.90"/>
        <vehicle id="car12" x="-32.22" y="61.60" type="DEFAULT_VEHTYPE" speed="7.93"/>
        <vehicle id="car13" x="58.40" y="-36.60" type="DEFAULT_VEHTYPE" speed="13.42"/>
        <vehicle id="car14" x="55.20" y="-23.73" type="DEFAULT_VEHTYPE" speed="16.56"/>
        <vehicle id="car15" x="-101.60" y="40.34" type="DEFAULT_VEHTYPE" speed="14.86"/>
        <vehicle id="car9" x="-24.80" y="-28.25" type="DEFAULT_VEHTYPE" speed="10.68"/>
        <vehicle id="truck2" x="-107.56" y="-95.20" type="truck_truck" speed="8.80"/>
        <vehicle id="truck3" x="-102.40" y="-21.60" type="truck_truck" speed="7.37"/>
        <person id="walker0" x="-24.89" y="67.36" type="DEFAULT_PEDTYPE" speed="1.19"/>
        <person id="walker1" x="11.88" y="-13.28" type="DEFAULT_PEDTYPE" speed="1.33"/>
    </timestep>
    <timestep time="63.50">
        <vehicle id="car10" x="-88.28" y="-18.40" type="DEFAULT_VEHTYPE" speed="1.91"/>
        <vehicle id="car11" x="-78.72" y="-15.20" type="DEFAULT_VEHTYPE" speed="9.65"/>
        <vehicle id="car12" x="-36.46" y="61.60" type="DEFAULT_VEHTYPE" speed="8.89"/>
        <vehicle id="car13" x="58.40" y="-43.33" type="DEFAULT_VEHTYPE" speed="13.48"/>
        <vehicle id="car14" x="55.20" y="-32.00" type="DEFAULT_VEHTYPE" speed="16.48"/>
        <vehicle id="car15" x="-101.60" y="32.87" type="DEFAULT_VEHTYPE" speed="14.92"/>
        <vehicle id="car9" x="-24.80" y="-33.58" type="DEFAULT_VEHTYPE" speed="10.69"/>
        <vehicle id="truck2" x="-112.11" y="-95.20" type="truck_truck" speed="9.29"/>
        <vehicle id="truck3" x="-98.57" y="-21.60" type="truck_truck" speed="7.84"/>
        <person id="walker0" x="-24.34" y="67.36" type="DEFAULT_PEDTYPE" speed="1.19"/>
        <person id="walker1" x="12.50" y="-13.28" type="DEFAULT_PEDTYPE" speed="1.26"/>
    </timestep>
    <timestep time="64.00">
        <vehicle id="car10" x="-88.60" y="-18.40" type="DEFAULT_VEHTYPE" speed="0.00"/>
        <vehicle id="car11" x="-82.87" y="-15.20" type="DEFAULT_VEHTYPE" speed="7.40"/>
        <vehicle id="car12" x="-41.21" y="61.60" type="DEFAULT_VEHTYPE" speed="9.92"/>
        <vehicle id="car13" x="58.40" y="-50.04" type="DEFAULT_VEHTYPE" speed="13.42"/>
        <vehicle id="car14" x="55.20" y="-40.26" type="DEFAULT_VEHTYPE" speed="16.49"/>
        <vehicle id="car15" x="-101.60" y="25.42" type="DEFAULT_VEHTYPE" speed="14.87"/>
        <vehicle id="car16" x="-124.90" y="-104.80" type="DEFAULT_VEHTYPE" speed="10.80"/>
        <vehicle id="car9" x="-24.80" y="-38.89" type="DEFAULT_VEHTYPE" speed="10.67"/>
        <vehicle id="truck2" x="-116.92" y="-95.20" type="truck_truck" speed="9.83"/>
        <vehicle id="truck3" x="-94.50" y="-21.60" type="truck_truck" speed="8.33"/>
        <person id="walker0" x="-23.77" y="67.36" type="DEFAULT_PEDTYPE" speed="1.06"/>
        <person id="walker1" x="13.07" y="-13.28" type="DEFAULT_PEDTYPE" speed="1.18"/>
    </timestep>
    <timestep time="64.50">
        <vehicle id="car10" x="-88.60" y="-18.40" type="DEFAULT_VEHTYPE" speed="0.00"/>
        <vehicle id="car11" x="-85.89" y="-15.20" type="DEFAULT_VEHTYPE" speed="5.15"/>
        <vehicle id="car12" x="-46.43" y="61.60" type="DEFAULT_VEHTYPE" speed="10.82"/>
        <vehicle id="car13" x="58.40" y="-56.76" type="DEFAULT_VEHTYPE" speed="13.41"/>
        <vehicle id="car14" x="55.20" y="-48.52" type="DEFAULT_VEHTYPE" speed="16.50"/>
        <vehicle id="car15" x="-101.60" y="17.97" type="DEFAULT_VEHTYPE" speed="14.88"/>
        <vehicle id="car16" x="-119.98" y="-104.80" type="DEFAULT_VEHTYPE" speed="8.99"/>
        <vehicle id="car9" x="-24.80" y="-44.21" type="DEFAULT_VEHTYPE" speed="10.68"/>
        <vehicle id="truck2" x="-121.96" y="-95.20" type="truck_truck" speed="10.29"/>
        <vehicle id="truck3" x="-90.17" y="-21.60" type="truck_truck" speed="8.89"/>
        <person id="walker0" x="-23.23" y="67.36" type="DEFAULT_PEDTYPE" speed="1.22"/>
        <person id="walker1" x="13.69" y="-13.28" type="DEFAULT_PEDTYPE" speed="1.34"/>
    </timestep>
    <timestep time="65.00">
        <vehicle id="car10" x="-88.60" y="-18.40" type="DEFAULT_VEHTYPE" speed="0.00"/>
        <vehicle id="car11" x="-87.79" y="-15.20" type="DEFAULT_VEHTYPE" speed="2.91"/>
        <vehicle id="car12" x="-52.09" y="61.60" type="DEFAULT_VEHTYPE" speed="11.65"/>
        <vehicle id="car13" x="58.40" y="-63.48" type="DEFAULT_VEHTYPE" speed="13.40"/>
        <vehicle id="car14" x="55.20" y="-56.79" type="DEFAULT_VEHTYPE" speed="16.50"/>
        <vehicle id="car15" x="-101.60" y="10.49" type="DEFAULT_VEHTYPE" speed="14.88"/>
        <vehicle id="car16" x="-116.16" y="-104.80" type="DEFAULT_VEHTYPE" speed="6.74"/>
        <vehicle id="car9" x="-24.80" y="-49.53" type="DEFAULT_VEHTYPE" speed="10.69"/>
        <vehicle id="truck2" x="-127.24" y="-95.20" type="truck_truck" speed="10.77"/>
        <vehicle id="truck3" x="-85.57" y="-21.60" type="truck_truck" speed="9.38"/>
        <person id="walker0" x="-22.70" y="67.36" type="DEFAULT_PEDTYPE" speed="1.06"/>
        <person id="walker1" x="14.30" y="-13.28" type="DEFAULT_PEDTYPE" speed="1.15"/>
    </timestep>
    <timestep time="65.50">
        <vehicle id="car10" x="-88.60" y="-18.40" type="DEFAULT_VEHTYPE" speed="0.00"/>
        <vehicle id="car11" x="-88.57" y="-15.20" type="DEFAULT_VEHTYPE" speed="0.68"/>
        <vehicle id="car12" x="-58.22" y="61.60" type="DEFAULT_VEHTYPE" speed="12.67"/>
        <vehicle id="car13" x="58.40" y="-70.20" type="DEFAULT_VEHTYPE" speed="13.39"/>
        <vehicle id="car14" x="55.20" y="-65.02" type="DEFAULT_VEHTYPE" speed="16.23"/>
        <vehicle id="car15" x="-101.60" y="3.04" type="DEFAULT_VEHTYPE" speed="14.97"/>
        <vehicle id="car16" x="-113.24" y="-104.80" type="DEFAULT_VEHTYPE" speed="5.93"/>
        <vehicle id="car9" x="-24.80" y="-54.83" type="DEFAULT_VEHTYPE" speed="10.60"/>
        <vehicle id="truck3" x="-80.73" y="-21.60" type="truck_truck" speed="9.88"/>
        <person id="walker0" x="-22.15" y="67.36" type="DEFAULT_PEDTYPE" speed="1.14"/>
        <person id="walker1" x="14.92" y="-13.28" type="DEFAULT_PEDTYPE" speed="1.30"/>
    </timestep>
    <timestep time="66.00">
        <vehicle id="car10" x="-88.60" y="-18.40" type="DEFAULT_VEHTYPE" speed="0.00"/>
        <vehicle id="car11" x="-88.60" y="-15.20" type="DEFAULT_VEHTYPE" speed="0.00"/>
        <vehicle id="car12" x="-64.84" y="61.60" type="DEFAULT_VEHTYPE" speed="13.64"/>
        <vehicle id="car13" x="58.40" y="-76.84" type="DEFAULT_VEHTYPE" speed="12.79"/>
        <vehicle id="car14" x="55.20" y="-72.47" type="DEFAULT_VEHTYPE" speed="14.00"/>
        <vehicle id="car15" x="-101.60" y="-4.41" type="DEFAULT_VEHTYPE" speed="14.92"/>
        <vehicle id="car16" x="-109.89" y="-104.80" type="DEFAULT_VEHTYPE" speed="7.20"/>
        <vehicle id="car9" x="-24.80" y="-60.15" type="DEFAULT_VEHTYPE" speed="10.64"/>
        <vehicle id="truck3" x="-75.64" y="-21.60" type="truck_truck" speed="10.41"/>
        <person id="walker0" x="-21.61" y="67.36" type="DEFAULT_PEDTYPE" speed="1.03"/>
        <person id="walker1" x="15.57" y="-13.28" type="DEFAULT_PEDTYPE" speed="1.30"/>
    </timestep>
    <timestep time="66.50">
        <vehicle id="car10" x="-88.62" y="-18.40" type="DEFAULT_VEHTYPE" speed="0.26"/>
        <vehicle id="car11" x="-88.62" y="-15.20" type="DEFAULT_VEHTYPE" speed="0.26"/>
        <vehicle id="car12" x="-71.53" y="61.60" type="DEFAULT_VEHTYPE" speed="12.60"/>
        <vehicle id="car13" x="58.40" y="-82.57" type="DEFAULT_VEHTYPE" speed="10.56"/>
        <vehicle id="car14" x="55.20" y="-78.79" type="DEFAULT_VEHTYPE" speed="11.75"/>
        <vehicle id="car15" x="-101.60" y="-11.87" type="DEFAULT_VEHTYPE" speed="14.92"/>
        <vehicle id="car16" x="-106.02" y="-104.80" type="DEFAULT_VEHTYPE" speed="8.11"/>
        <vehicle id="car9" x="-24.80" y="-65.45" type="DEFAULT_VEHTYPE" speed="10.66"/>
        <vehicle id="truck3" x="-70.31" y="-21.60" type="truck_truck" speed="10.85"/>
        <person id="walker0" x="-21.06" y="67.36" type="DEFAULT_PEDTYPE" speed="1.04"/>
        <person id="walker1" x="16.19" y="-13.28" type="DEFAULT_PEDTYPE" speed="1.24"/>
    </timestep>
    <timestep time="67.00">
        <vehicle id="car10" x="-89.14" y="-18.40" type="DEFAULT_VEHTYPE" speed="1.56"/>
        <vehicle id="car11" x="-89.14" y="-15.20" type="DEFAULT_VEHTYPE" speed="1.56"/>
        <vehicle id="car12" x="-77.15" y="61.60" type="DEFAULT_VEHTYPE" speed="10.35"/>
        <vehicle id="car13" x="58.40" y="-87.17" type="DEFAULT_VEHTYPE" speed="8.32"/>
        <vehicle id="car14" x="55.20" y="-83.99" type="DEFAULT_VEHTYPE" speed="9.50"/>
        <vehicle id="car15" x="-101.60" y="-19.34" type="DEFAULT_VEHTYPE" speed="14.98"/>
        <vehicle id="car16" x="-101.67" y="-104.80" type="DEFAULT_VEHTYPE" speed="9.01"/>
        <vehicle id="car9" x="-24.80" y="-70.76" type="DEFAULT_VEHTYPE" speed="10.67"/>
        <vehicle id="truck3" x="-64.72" y="-21.60" type="truck_truck" speed="11.39"/>
        <person id="walker0" x="-20.50" y="67.36" type="DEFAULT_PEDTYPE" speed="1.17"/>
        <person id="walker1" x="16.82" y="-13.28" type="DEFAULT_PEDTYPE" speed="1.22"/>
    </timestep>
    <timestep time="67.50">
        <vehicle id="car10" x="-90.27" y="-18.40" type="DEFAULT_VEHTYPE" speed="2.63"/>
        <vehicle id="car11" x="-90.27" y="-15.20" type="DEFAULT_VEHTYPE" speed="2.64"/>
        <vehicle id="car12" x="-81.66" y="61.60" type="DEFAULT_VEHTYPE" speed="8.12"/>
        <vehicle id="car13" x="58.55" y="-90.66" type="DEFAULT_VEHTYPE" speed="6.10"/>
        <vehicle id="car14" x="55.20" y="-88.06" type="DEFAULT_VEHTYPE" speed="7.25"/>
        <vehicle id="car15" x="-101.60" y="-26.79" type="DEFAULT_VEHTYPE" speed="14.95"/>
        <vehicle id="car16" x="-96.89" y="-104.80" type="DEFAULT_VEHTYPE" speed="9.91"/>
        <vehicle id="car9" x="-24.80" y="-76.07" type="DEFAULT_VEHTYPE" speed="10.61"/>
        <vehicle id="truck3" x="-58.87" y="-21.60" type="truck_truck" speed="11.90"/>
        <person id="walker0" x="-19.91" y="67.36" type="DEFAULT_PEDTYPE" speed="1.20"/>
        <person id="walker1" x="17.43" y="-13.28" type="DEFAULT_PEDTYPE" speed="1.12"/>
    </timestep>
    <timestep time="68.00">
        <vehicle id="car10" x="-91.84" y="-18.40" type="DEFAULT_VEHTYPE" speed="3.55"/>
        <vehicle id="car11" x="-91.85" y="-15.20" type="DEFAULT_VEHTYPE" speed="3.49"/>
        <vehicle id="car12" x="-85.05" y="61.60" type="DEFAULT_VEHTYPE" speed="5.87"/>
        <vehicle id="car13" x="59.04" y="-94.07" type="DEFAULT_VEHTYPE" speed="7.40"/>
        <vehicle id="car14" x="54.97" y="-91.21" type="DEFAULT_VEHTYPE" speed="6.42"/>
        <vehicle id="car15" x="-101.60" y="-34.26" type="DEFAULT_VEHTYPE" speed="14.94"/>
        <vehicle id="car16" x="-91.63" y="-104.80" type="DEFAULT_VEHTYPE" speed="10.89"/>
        <vehicle id="car17" x="61.60" y="-124.90" type="DEFAULT_VEHTYPE" speed="12.75"/>
        <vehicle id="car9" x="-24.80" y="-81.37" type="DEFAULT_VEHTYPE" speed="10.66"/>
        <vehicle id="truck3" x="-52.76" y="-21.60" type="truck_truck" speed="12.46"/>
        <person id="walker0" x="-19.35" y="67.36" type="DEFAULT_PEDTYPE" speed="1.17"/>
        <person id="walker1" x="18.04" y="-13.28" type="DEFAULT_PEDTYPE" speed="1.20"/>
    </timestep>
    <timestep time="68.50">
        <vehicle id="car10" x="-93.91" y="-18.40" type="DEFAULT_VEHTYPE" speed="4.49"/>
        <vehicle id="car11" x="-93.89" y="-15.20" type="DEFAULT_VEHTYPE" speed="4.49"/>
        <vehicle id="car12" x="-88.02" y="61.60" type="DEFAULT_VEHTYPE" speed="6.46"/>
        <vehicle id="car13" x="60.78" y="-97.57" type="DEFAULT_VEHTYPE" speed="8.33"/>
        <vehicle id="car14" x="53.40" y="-94.04" type="DEFAULT_VEHTYPE" speed="6.19"/>
        <vehicle id="car15" x="-101.60" y="-41.72" type="DEFAULT_VEHTYPE" speed="14.89"/>
        <vehicle id="car16" x="-85.91" y="-104.80" type="DEFAULT_VEHTYPE" speed="11.78"/>
        <vehicle id="car17" x="61.60" y="-118.70" type="DEFAULT_VEHTYPE" speed="11.88"/>
        <vehicle id="car9" x="-24.80" y="-86.68" type="DEFAULT_VEHTYPE" speed="10.64"/>
        <vehicle id="truck3" x="-46.76" y="-21.60" type="truck_truck" speed="11.26"/>
        <person id="walker0" x="-18.82" y="67.36" type="DEFAULT_PEDTYPE" speed="1.02"/>
        <person id="walker1" x="18.66" y="-13.28" type="DEFAULT_PEDTYPE" speed="1.24"/>
    </timestep>
    <timestep time="69.00">
        <vehicle id="car10" x="-96.43" y="-18.40" type="DEFAULT_VEHTYPE" speed="5.46"/>
        <vehicle id="car11" x="-96.43" y="-15.20" type="DEFAULT_VEHTYPE" speed="5.50"/>
        <vehicle id="car12" x="-91.60" y="61.60" type="DEFAULT_VEHTYPE" speed="7.61"/>
        <vehicle id="car13" x="64.00" y="-100.16" type="DEFAULT_VEHTYPE" speed="7.87"/>
        <vehicle id="car14" x="50.16" y="-95.12" type="DEFAULT_VEHTYPE" speed="7.49"/>
        <vehicle id="car15" x="-101.60" y="-49.16" type="DEFAULT_VEHTYPE" speed="14.92"/>
        <vehicle id="car16" x="-79.74" y="-104.80" type="DEFAULT_VEHTYPE" speed="12.67"/>
        <vehicle id="car17" x="61.60" y="-113.40" type="DEFAULT_VEHTYPE" speed="9.74"/>
        <vehicle id="car9" x="-24.80" y="-92.01" type="DEFAULT_VEHTYPE" speed="10.60"/>
        <vehicle id="truck3" x="-41.72" y="-21.60" type="truck_truck" speed="9.28"/>
        <person id="walker0" x="-18.27" y="67.36" type="DEFAULT_PEDTYPE" speed="1.19"/>
        <person id="walker1" x="19.32" y="-13.28" type="DEFAULT_PEDTYPE" speed="1.26"/>
    </timestep>
    <timestep time="69.50">
        <vehicle id="car10" x="-99.46" y="-18.40" type="DEFAULT_VEHTYPE" speed="6.49"/>
        <vehicle id="car11" x="-99.49" y="-15.20" type="DEFAULT_VEHTYPE" speed="6.50"/>
        <vehicle id="car12" x="-95.75" y="61.60" type="DEFAULT_VEHTYPE" speed="8.71"/>
        <vehicle id="car13" x="67.13" y="-101.13" type="DEFAULT_VEHTYPE" speed="6.35"/>
        <vehicle id="car14" x="46.12" y="-95.73" type="DEFAULT_VEHTYPE" speed="8.43"/>
        <vehicle id="car15" x="-101.60" y="-56.62" type="DEFAULT_VEHTYPE" speed="14.88"/>
        <vehicle id="car16" x="-73.43" y="-104.80" type="DEFAULT_VEHTYPE" speed="12.59"/>
        <vehicle id="car17" x="61.60" y="-109.21" type="DEFAULT_VEHTYPE" speed="7.49"/>
        <vehicle id="car9" x="-24.80" y="-97.31" type="DEFAULT_VEHTYPE" speed="10.69"/>
        <vehicle id="truck3" x="-37.68" y="-21.60" type="truck_truck" speed="7.28"/>
        <person id="walker0" x="-17.71" y="67.36" type="DEFAULT_PEDTYPE" speed="1.12"/>
    </timestep>
    <timestep time="70.00">
        <vehicle id="car10" x="-102.99" y="-18.40" type="DEFAULT_VEHTYPE" speed="7.51"/>
        <vehicle id="car11" x="-103.04" y="-15.20" type="DEFAULT_VEHTYPE" speed="7.53"/>
        <vehicle id="car12" x="-100.40" y="61.60" type="DEFAULT_VEHTYPE" speed="9.72"/>
        <vehicle id="car13" x="70.66" y="-101.60" type="DEFAULT_VEHTYPE" speed="7.63"/>
        <vehicle id="car14" x="41.65" y="-96.27" type="DEFAULT_VEHTYPE" speed="9.24"/>
        <vehicle id="car15" x="-101.60" y="-64.08" type="DEFAULT_VEHTYPE" speed="14.90"/>
        <vehicle id="car16" x="-67.10" y="-104.80" type="DEFAULT_VEHTYPE" speed="12.63"/>
        <vehicle id="car17" x="61.60" y="-105.75" type="DEFAULT_VEHTYPE" speed="7.18"/>
        <vehicle id="car9" x="-24.80" y="-102.63" type="DEFAULT_VEHTYPE" speed="10.57"/>
        <vehicle id="truck3" x="-34.64" y="-21.60" type="truck_truck" speed="5.28"/>
        <person id="walker0" x="-17.14" y="67.36" type="DEFAULT_PEDTYPE" speed="1.18"/>
    </timestep>
    <timestep time="70.50">
        <vehicle id="car10" x="-107.03" y="-18.40" type="DEFAULT_VEHTYPE" speed="8.41"/>
        <vehicle id="car11" x="-107.11" y="-15.20" type="DEFAULT_VEHTYPE" speed="8.54"/>
        <vehicle id="car12" x="-105.56" y="61.60" type="DEFAULT_VEHTYPE" speed="10.76"/>
        <vehicle id="car13" x="74.75" y="-101.60" type="DEFAULT_VEHTYPE" speed="8.53"/>
        <vehicle id="car14" x="36.72" y="-96.80" type="DEFAULT_VEHTYPE" speed="10.25"/>
        <vehicle id="car15" x="-101.60" y="-71.50" type="DEFAULT_VEHTYPE" speed="14.50"/>
        <vehicle id="car16" x="-60.80" y="-104.80" type="DEFAULT_VEHTYPE" speed="12.60"/>
        <vehicle id="car17" x="61.60" y="-101.88" type="DEFAULT_VEHTYPE" speed="8.07"/>
        <vehicle id="car9" x="-24.80" y="-107.95" type="DEFAULT_VEHTYPE" speed="10.67"/>
        <vehicle id="truck3" x="-31.80" y="-21.60" type="truck_truck" speed="5.93"/>
        <person id="walker0" x="-16.60" y="67.36" type="DEFAULT_PEDTYPE" speed="1.00"/>
    </timestep>
    <timestep time="71.00">
        <vehicle id="car10" x="-111.58" y="-18.40" type="DEFAULT_VEHTYPE" speed="9.52"/>
        <vehicle id="car11" x="-111.66" y="-15.20" type="DEFAULT_VEHTYPE" speed="9.46"/>
        <vehicle id="car12" x="-111.18" y="61.60" type="DEFAULT_VEHTYPE" speed="11.59"/>
        <vehicle id="car13" x="79.28" y="-101.60" type="DEFAULT_VEHTYPE" speed="9.48"/>
        <vehicle id="car14" x="31.31" y="-97.33" type="DEFAULT_VEHTYPE" speed="11.24"/>
        <vehicle id="car15" x="-101.60" y="-78.12" type="DEFAULT_VEHTYPE" speed="12.33"/>
        <vehicle id="car16" x="-54.49" y="-104.80" type="DEFAULT_VEHTYPE" speed="12.59"/>
        <vehicle id="car17" x="61.60" y="-97.52" type="DEFAULT_VEHTYPE" speed="9.15"/>
        <vehicle id="car9" x="-24.80" y="-113.27" type="DEFAULT_VEHTYPE" speed="10.66"/>
        <vehicle id="truck3" x="-28.65" y="-21.60" type="truck_truck" speed="6.50"/>
        <person id="walker0" x="-16.06" y="67.36" type="DEFAULT_PEDTYPE" speed="1.04"/>
    </timestep>
    <timestep time="71.50">
        <vehicle id="car10" x="-116.66" y="-18.40" type="DEFAULT_VEHTYPE" speed="10.58"/>
        <vehicle id="car11" x="-116.67" y="-15.20" type="DEFAULT_VEHTYPE" speed="10.39"/>
        <vehicle id="car12" x="-117.26" y="61.60" type="DEFAULT_VEHTYPE" speed="12.51"/>
        <vehicle id="car13" x="84.33" y="-101.60" type="DEFAULT_VEHTYPE" speed="10.53"/>
        <vehicle id="car14" x="25.44" y="-97.87" type="DEFAULT_VEHTYPE" speed="12.10"/>
        <vehicle id="car15" x="-101.60" y="-83.61" type="DEFAULT_VEHTYPE" speed="10.11"/>
        <vehicle id="car16" x="-48.19" y="-104.80" type="DEFAULT_VEHTYPE" speed="12.51"/>
        <vehicle id="car17" x="61.60" y="-92.65" type="DEFAULT_VEHTYPE" speed="10.07"/>
        <vehicle id="car9" x="-24.80" y="-118.58" type="DEFAULT_VEHTYPE" speed="10.67"/>
        <vehicle id="truck3" x="-25.24" y="-21.60" type="truck_truck" speed="7.02"/>
        <person id="walker0" x="-15.54" y="67.36" type="DEFAULT_PEDTYPE" speed="1.00"/>
    </timestep>
    <timestep time="72.00">
        <vehicle id="car10" x="-122.27" y="-18.40" type="DEFAULT_VEHTYPE" speed="11.60"/>
        <vehicle id="car11" x="-122.18" y="-15.20" type="DEFAULT_VEHTYPE" speed="11.39"/>
        <vehicle id="car12" x="-123.80" y="61.60" type="DEFAULT_VEHTYPE" speed="13.47"/>
        <vehicle id="car13" x="89.87" y="-101.60" type="DEFAULT_VEHTYPE" speed="11.44"/>
        <vehicle id="car14" x="19.10" y="-98.40" type="DEFAULT_VEHTYPE" speed="13.08"/>
        <vehicle id="car15" x="-101.60" y="-88.00" type="DEFAULT_VEHTYPE" speed="7.87"/>
        <vehicle id="car16" x="-42.61" y="-104.80" type="DEFAULT_VEHTYPE" speed="10.26"/>
        <vehicle id="car17" x="61.60" y="-87.31" type="DEFAULT_VEHTYPE" speed="11.12"/>
        <vehicle id="car18" x="84.90" y="61.60" type="DEFAULT_VEHTYPE" speed="10.80"/>
        <vehicle id="car9" x="-24.80" y="-123.89" type="DEFAULT_VEHTYPE" speed="10.58"/>
        <vehicle id="truck3" x="-21.60" y="-21.60" type="truck_truck" speed="7.49"/>
        <person id="walker0" x="-14.98" y="67.36" type="DEFAULT_PEDTYPE" speed="0.99"/>
    </timestep>
    <timestep time="72.50">
        <vehicle id="car10" x="-128.38" y="-18.40" type="DEFAULT_VEHTYPE" speed="12.68"/>
        <vehicle id="car11" x="-128.20" y="-15.20" type="DEFAULT_VEHTYPE" speed="12.51"/>
        <vehicle id="car14" x="12.27" y="-98.40" type="DEFAULT_VEHTYPE" speed="13.90"/>
        <vehicle id="car15" x="-101.35" y="-91.31" type="DEFAULT_VEHTYPE" speed="6.34"/>
        <vehicle id="car16" x="-38.15" y="-104.80" type="DEFAULT_VEHTYPE" speed="8.01"/>
        <vehicle id="car17" x="61.60" y="-81.44" type="DEFAULT_VEHTYPE" speed="12.13"/>
        <vehicle id="car18" x="79.96" y="61.60" type="DEFAULT_VEHTYPE" speed="8.97"/>
        <vehicle id="car9" x="-24.80" y="-129.20" type="DEFAULT_VEHTYPE" speed="10.58"/>
        <vehicle id="truck3" x="-17.72" y="-21.60" type="truck_truck" speed="8.00"/>
        <person id="walker0" x="-14.43" y="67.36" type="DEFAULT_PEDTYPE" speed="1.14"/>
    </timestep>
    <timestep time="73.00">
        <vehicle id="car14" x="5.99" y="-98.40" type="DEFAULT_VEHTYPE" speed="11.65"/>
        <vehicle id="car15" x="-100.85" y="-94.83" type="DEFAULT_VEHTYPE" speed="7.56"/>
        <vehicle id="car16" x="-34.82" y="-104.80" type="DEFAULT_VEHTYPE" speed="5.76"/>
        <vehicle id="car17" x="61.60" y="-75.16" type="DEFAULT_VEHTYPE" speed="12.69"/>
        <vehicle id="car18" x="76.15" y="61.60" type="DEFAULT_VEHTYPE" speed="6.75"/>
        <vehicle id="truck3" x="-13.58" y="-21.60" type="truck_truck" speed="8.46"/>
        <person id="walker0" x="-13.89" y="67.36" type="DEFAULT_PEDTYPE" speed="1.18"/>
    </timestep>
    <timestep time="73.50">
        <vehicle id="car14" x="0.84" y="-98.40" type="DEFAULT_VEHTYPE" speed="9.40"/>
        <vehicle id="car15" x="-98.79" y="-98.29" type="DEFAULT_VEHTYPE" speed="8.35"/>
        <vehicle id="car16" x="-31.55" y="-104.80" type="DEFAULT_VEHTYPE" speed="7.06"/>
        <vehicle id="car17" x="61.60" y="-68.83" type="DEFAULT_VEHTYPE" speed="12.73"/>
        <vehicle id="car18" x="73.23" y="61.60" type="DEFAULT_VEHTYPE" speed="5.92"/>
        <vehicle id="truck3" x="-9.19" y="-21.60" type="truck_truck" speed="8.96"/>
        <person id="walker0" x="-13.31" y="67.36" type="DEFAULT_PEDTYPE" speed="1.17"/>
    </timestep>
    <timestep time="74.00">
        <vehicle id="car14" x="-3.19" y="-98.40" type="DEFAULT_VEHTYPE" speed="7.18"/>
        <vehicle id="car15" x="-95.40" y="-100.52" type="DEFAULT_VEHTYPE" speed="7.46"/>
        <vehicle id="car16" x="-27.68" y="-104.80" type="DEFAULT_VEHTYPE" speed="8.10"/>
        <vehicle id="car17" x="61.60" y="-62.48" type="DEFAULT_VEHTYPE" speed="12.71"/>
        <vehicle id="car18" x="69.89" y="61.53" type="DEFAULT_VEHTYPE" speed="7.16"/>
        <vehicle id="truck3" x="-4.54" y="-21.60" type="truck_truck" speed="9.54"/>
        <person id="walker0" x="-13.53" y="67.57" type="DEFAULT_PEDTYPE" speed="1.13"/>
    </timestep>
    <timestep time="74.50">
        <vehicle id="car14" x="-6.18" y="-98.40" type="DEFAULT_VEHTYPE" speed="5.66"/>
        <vehicle id="car15" x="-92.25" y="-101.22" type="DEFAULT_VEHTYPE" speed="6.64"/>
        <vehicle id="car16" x="-23.32" y="-104.80" type="DEFAULT_VEHTYPE" speed="9.15"/>
        <vehicle id="car17" x="61.60" y="-56.12" type="DEFAULT_VEHTYPE" speed="12.70"/>
        <vehicle id="car18" x="66.02" y="60.97" type="DEFAULT_VEHTYPE" speed="8.30"/>
        <vehicle id="truck3" x="0.38" y="-21.60" type="truck_truck" speed="10.01"/>
        <person id="walker0" x="-13.15" y="67.18" type="DEFAULT_PEDTYPE" speed="1.08"/>
    </timestep>
    <timestep time="75.00">
        <vehicle id="car14" x="-9.40" y="-98.40" type="DEFAULT_VEHTYPE" speed="6.96"/>
        <vehicle id="car15" x="-88.58" y="-101.60" type="DEFAULT_VEHTYPE" speed="7.83"/>
        <vehicle id="car16" x="-18.46" y="-104.80" type="DEFAULT_VEHTYPE" speed="10.10"/>
        <vehicle id="car17" x="61.60" y="-49.78" type="DEFAULT_VEHTYPE" speed="12.67"/>
        <vehicle id="car18" x="62.08" y="59.01" type="DEFAULT_VEHTYPE" speed="9.37"/>
        <vehicle id="truck3" x="5.52" y="-21.60" type="truck_truck" speed="10.46"/>
        <person id="walker0" x="-12.74" y="66.77" type="DEFAULT_PEDTYPE" speed="1.21"/>
    </timestep>
    <timestep time="75.50">
        <vehicle id="car14" x="-13.16" y="-98.91" type="DEFAULT_VEHTYPE" speed="7.99"/>
        <vehicle id="car15" x="-84.40" y="-101.60" type="DEFAULT_VEHTYPE" speed="8.63"/>
        <vehicle id="car16" x="-13.15" y="-104.80" type="DEFAULT_VEHTYPE" speed="10.96"/>
        <vehicle id="car17" x="61.60" y="-43.43" type="DEFAULT_VEHTYPE" speed="12.73"/>
        <vehicle id="car18" x="59.33" y="55.14" type="DEFAULT_VEHTYPE" speed="9.68"/>
        <vehicle id="truck3" x="10.88" y="-21.60" type="truck_truck" speed="10.92"/>
        <person id="walker0" x="-12.35" y="66.39" type="DEFAULT_PEDTYPE" speed="1.08"/>
    </timestep>
    <timestep time="76.00">
        <vehicle id="car14" x="-17.08" y="-100.49" type="DEFAULT_VEHTYPE" speed="9.10"/>
        <vehicle id="car15" x="-79.82" y="-101.60" type="DEFAULT_VEHTYPE" speed="9.50"/>
        <vehicle id="car16" x="-7.37" y="-104.80" type="DEFAULT_VEHTYPE" speed="11.96"/>
        <vehicle id="car17" x="61.60" y="-37.09" type="DEFAULT_VEHTYPE" speed="12.70"/>
        <vehicle id="car18" x="58.51" y="50.39" type="DEFAULT_VEHTYPE" speed="9.69"/>
        <vehicle id="car19" x="-124.90" y="-24.80" type="DEFAULT_VEHTYPE" speed="10.80"/>
        <vehicle id="truck3" x="16.49" y="-21.60" type="truck_truck" speed="11.44"/>
        <person id="walker0" x="-12.64" y="66.59" type="DEFAULT_PEDTYPE" speed="1.03"/>
    </timestep>
    <timestep time="76.50">
        <vehicle id="car14" x="-20.19" y="-104.05" type="DEFAULT_VEHTYPE" speed="10.13"/>
        <vehicle id="car15" x="-74.79" y="-101.60" type="DEFAULT_VEHTYPE" speed="10.45"/>
        <vehicle id="car16" x="-1.16" y="-104.80" type="DEFAULT_VEHTYPE" speed="12.59"/>
        <vehicle id="car17" x="61.60" y="-30.76" type="DEFAULT_VEHTYPE" speed="12.73"/>
        <vehicle id="car18" x="58.40" y="45.38" type="DEFAULT_VEHTYPE" speed="10.42"/>
        <vehicle id="car19" x="-119.96" y="-24.80" type="DEFAULT_VEHTYPE" speed="9.00"/>
        <vehicle id="truck3" x="22.36" y="-21.60" type="truck_truck" speed="11.94"/>
        <person id="walker0" x="-12.64" y="66.06" type="DEFAULT_PEDTYPE" speed="1.03"/>
    </timestep>
    <timestep time="77.00">
        <vehicle id="car14" x="-21.43" y="-109.20" type="DEFAULT_VEHTYPE" speed="11.01"/>
        <vehicle id="car15" x="-69.26" y="-101.60" type="DEFAULT_VEHTYPE" speed="11.44"/>
        <vehicle id="car16" x="5.16" y="-104.80" type="DEFAULT_VEHTYPE" speed="12.68"/>
        <vehicle id="car17" x="61.60" y="-24.41" type="DEFAULT_VEHTYPE" speed="12.68"/>
        <vehicle id="car18" x="58.40" y="39.87" type="DEFAULT_VEHTYPE" speed="11.37"/>
        <vehicle id="car19" x="-116.13" y="-24.80" type="DEFAULT_VEHTYPE" speed="6.75"/>
        <vehicle id="truck3" x="28.45" y="-21.60" type="truck_truck" speed="12.36"/>
        <person id="walker0" x="-12.64" y="65.51" type="DEFAULT_PEDTYPE" speed="1.21"/>
    </timestep>
    <timestep time="77.50">
        <vehicle id="car14" x="-21.60" y="-114.79" type="DEFAULT_VEHTYPE" speed="11.57"/>
        <vehicle id="car15" x="-63.26" y="-101.60" type="DEFAULT_VEHTYPE" speed="12.34"/>
        <vehicle id="car16" x="11.48" y="-104.80" type="DEFAULT_VEHTYPE" speed="12.60"/>
        <vehicle id="car17" x="61.60" y="-18.07" type="DEFAULT_VEHTYPE" speed="12.69"/>
        <vehicle id="car18" x="58.40" y="33.90" type="DEFAULT_VEHTYPE" speed="12.34"/>
        <vehicle id="car19" x="-113.22" y="-24.80" type="DEFAULT_VEHTYPE" speed="5.92"/>
        <vehicle id="truck3" x="34.29" y="-21.60" type="truck_truck" speed="10.88"/>
        <person id="walker0" x="-12.64" y="64.96" type="DEFAULT_PEDTYPE" speed="1.09"/>
    </timestep>
    <timestep time="78.00">
        <vehicle id="car14" x="-21.60" y="-120.90" type="DEFAULT_VEHTYPE" speed="12.58"/>
        <vehicle id="car15" x="-56.81" y="-101.60" type="DEFAULT_VEHTYPE" speed="13.28"/>
        <vehicle id="car16" x="17.79" y="-104.80" type="DEFAULT_VEHTYPE" speed="12.60"/>
        <vehicle id="car17" x="61.60" y="-11.75" type="DEFAULT_VEHTYPE" speed="12.70"/>
        <vehicle id="car18" x="58.40" y="27.49" type="DEFAULT_VEHTYPE" speed="13.19"/>
        <vehicle id="car19" x="-109.87" y="-24.80" type="DEFAULT_VEHTYPE" speed="7.18"/>
        <vehicle id="truck3" x="39.13" y="-21.60" type="truck_truck" speed="8.89"/>
        <person id="walker0" x="-12.64" y="64.40" type="DEFAULT_PEDTYPE" speed="1.19"/>
    </timestep>
    <timestep time="78.50">
        <vehicle id="car14" x="-21.60" y="-127.44" type="DEFAULT_VEHTYPE" speed="13.44"/>
        <vehicle id="car15" x="-50.03" y="-101.60" type="DEFAULT_VEHTYPE" speed="13.12"/>
        <vehicle id="car16" x="24.11" y="-104.80" type="DEFAULT_VEHTYPE" speed="12.66"/>
        <vehicle id="car17" x="61.60" y="-5.40" type="DEFAULT_VEHTYPE" speed="12.66"/>
        <vehicle id="car18" x="58.40" y="20.65" type="DEFAULT_VEHTYPE" speed="14.01"/>
        <vehicle id="car19" x="-105.94" y="-24.80" type="DEFAULT_VEHTYPE" speed="8.30"/>
        <vehicle id="truck3" x="42.98" y="-21.60" type="truck_truck" speed="6.89"/>
        <person id="walker0" x="-12.64" y="63.84" type="DEFAULT_PEDTYPE" speed="1.09"/>
    </timestep>
    <timestep time="79.00">
        <vehicle id="car15" x="-44.13" y="-101.60" type="DEFAULT_VEHTYPE" speed="10.93"/>
        <vehicle id="car16" x="30.43" y="-104.80" type="DEFAULT_VEHTYPE" speed="12.69"/>
        <vehicle id="car17" x="61.60" y="0.93" type="DEFAULT_VEHTYPE" speed="12.71"/>
        <vehicle id="car18" x="58.40" y="13.41" type="DEFAULT_VEHTYPE" speed="14.50"/>
        <vehicle id="car19" x="-101.45" y="-24.80" type="DEFAULT_VEHTYPE" speed="9.45"/>
        <vehicle id="truck3" x="45.82" y="-21.60" type="truck_truck" speed="4.90"/>
        <person id="walker0" x="-12.64" y="63.31" type="DEFAULT_PEDTYPE" speed="1.18"/>
    </timestep>
    <timestep time="79.50">
        <vehicle id="car15" x="-39.34" y="-101.60" type="DEFAULT_VEHTYPE" speed="8.68"/>
        <vehicle id="car16" x="36.25" y="-104.80" type="DEFAULT_VEHTYPE" speed="10.74"/>
        <vehicle id="car17" x="61.60" y="7.28" type="DEFAULT_VEHTYPE" speed="12.73"/>
        <vehicle id="car18" x="58.40" y="6.14" type="DEFAULT_VEHTYPE" speed="14.61"/>
        <vehicle id="car19" x="-96.45" y="-24.80" type="DEFAULT_VEHTYPE" speed="10.31"/>
        <vehicle id="truck3" x="47.68" y="-21.60" type="truck_truck" speed="2.90"/>
        <person id="walker0" x="-12.64" y="62.77" type="DEFAULT_PEDTYPE" speed="1.00"/>
    </timestep>
    <timestep time="80.00">
        <vehicle id="car15" x="-35.68" y="-101.60" type="DEFAULT_VEHTYPE" speed="6.43"/>
        <vehicle id="car16" x="40.95" y="-104.80" type="DEFAULT_VEHTYPE" speed="8.52"/>
        <vehicle id="car17" x="61.60" y="13.62" type="DEFAULT_VEHTYPE" speed="12.64"/>
        <vehicle id="car18" x="58.40" y="-1.13" type="DEFAULT_VEHTYPE" speed="14.51"/>
        <vehicle id="car19" x="-90.96" y="-24.80" type="DEFAULT_VEHTYPE" speed="11.40"/>
        <vehicle id="car20" x="84.90" y="-95.20" type="DEFAULT_VEHTYPE" speed="10.80"/>
        <vehicle id="truck3" x="48.53" y="-21.60" type="truck_truck" speed="0.93"/>
        <person id="walker0" x="-12.64" y="62.23" type="DEFAULT_PEDTYPE" speed="1.13"/>
    </timestep>
    <timestep time="80.50">
        <vehicle id="car15" x="-32.71" y="-101.60" type="DEFAULT_VEHTYPE" speed="6.31"/>
        <vehicle id="car16" x="44.54" y="-104.80" type="DEFAULT_VEHTYPE" speed="6.27"/>
        <vehicle id="car17" x="61.60" y="19.96" type="DEFAULT_VEHTYPE" speed="12.72"/>
        <vehicle id="car18" x="58.40" y="-8.39" type="DEFAULT_VEHTYPE" speed="14.48"/>
        <vehicle id="car19" x="-84.97" y="-24.80" type="DEFAULT_VEHTYPE" speed="12.30"/>
        <vehicle id="car20" x="79.95" y="-95.20" type="DEFAULT_VEHTYPE" speed="9.00"/>
        <vehicle id="truck3" x="48.60" y="-21.60" type="truck_truck" speed="0.00"/>
        <person id="walker0" x="-12.64" y="61.70" type="DEFAULT_PEDTYPE" speed="1.04"/>
    </timestep>
    <timestep time="81.00">
        <vehicle id="car15" x="-29.19" y="-101.60" type="DEFAULT_VEHTYPE" speed="7.45"/>
        <vehicle id="car16" x="47.71" y="-104.80" type="DEFAULT_VEHTYPE" speed="6.86"/>
        <vehicle id="car17" x="61.60" y="26.31" type="DEFAULT_VEHTYPE" speed="12.68"/>
        <vehicle id="car18" x="58.40" y="-15.65" type="DEFAULT_VEHTYPE" speed="14.52"/>
        <vehicle id="car19" x="-78.48" y="-24.80" type="DEFAULT_VEHTYPE" speed="13.40"/>
        <vehicle id="car20" x="76.13" y="-95.20" type="DEFAULT_VEHTYPE" speed="6.75"/>
        <vehicle id="truck3" x="48.73" y="-21.60" type="truck_truck" speed="0.52"/>
        <person id="walker0" x="-12.64" y="61.15" type="DEFAULT_PEDTYPE" speed="1.22"/>
    </timestep>
    <timestep time="81.50">
        <vehicle id="car15" x="-25.17" y="-101.60" type="DEFAULT_VEHTYPE" speed="8.39"/>
        <vehicle id="car16" x="50.80" y="-104.97" type="DEFAULT_VEHTYPE" speed="5.94"/>
        <vehicle id="car17" x="61.60" y="32.66" type="DEFAULT_VEHTYPE" speed="12.70"/>
        <vehicle id="car18" x="58.40" y="-22.91" type="DEFAULT_VEHTYPE" speed="14.51"/>
        <vehicle id="car19" x="-71.53" y="-24.80" type="DEFAULT_VEHTYPE" speed="14.00"/>
        <vehicle id="car20" x="73.22" y="-95.20" type="DEFAULT_VEHTYPE" speed="5.92"/>
        <vehicle id="truck3" x="49.18" y="-21.60" type="truck_truck" speed="1.17"/>
        <person id="walker0" x="-12.64" y="60.60" type="DEFAULT_PEDTYPE" speed="1.17"/>
    </timestep>
    <timestep time="82.00">
        <vehicle id="car15" x="-20.66" y="-101.60" type="DEFAULT_VEHTYPE" speed="9.45"/>
        <vehicle id="car16" x="53.50" y="-106.02" type="DEFAULT_VEHTYPE" speed="5.94"/>
        <vehicle id="car17" x="61.60" y="38.92" type="DEFAULT_VEHTYPE" speed="12.07"/>
        <vehicle id="car18" x="58.40" y="-30.19" type="DEFAULT_VEHTYPE" speed="14.56"/>
        <vehicle id="car19" x="-64.51" y="-24.80" type="DEFAULT_VEHTYPE" speed="14.07"/>
        <vehicle id="car20" x="69.88" y="-95.20" type="DEFAULT_VEHTYPE" speed="7.18"/>
        <vehicle id="truck3" x="49.96" y="-21.55" type="truck_truck" speed="1.80"/>
        <person id="walker0" x="-12.64" y="60.06" type="DEFAULT_PEDTYPE" speed="1.05"/>
    </timestep>
    <timestep time="82.50">
        <vehicle id="car15" x="-15.67" y="-101.60" type="DEFAULT_VEHTYPE" speed="10.36"/>
        <vehicle id="car16" x="54.93" y="-108.51" type="DEFAULT_VEHTYPE" speed="5.95"/>
        <vehicle id="car17" x="61.60" y="44.28" type="DEFAULT_VEHTYPE" speed="9.82"/>
        <vehicle id="car18" x="58.40" y="-37.47" type="DEFAULT_VEHTYPE" speed="14.59"/>
        <vehicle id="car19" x="-57.48" y="-24.80" type="DEFAULT_VEHTYPE" speed="14.00"/>
        <vehicle id="car20" x="65.95" y="-95.20" type="DEFAULT_VEHTYPE" speed="8.26"/>
        <vehicle id="truck3" x="50.99" y="-21.40" type="truck_truck" speed="2.27"/>
        <person id="walker0" x="-12.64" y="59.51" type="DEFAULT_PEDTYPE" speed="1.12"/>
    </timestep>
    <timestep time="83.00">
        <vehicle id="car15" x="-10.19" y="-101.60" type="DEFAULT_VEHTYPE" speed="11.39"/>
        <vehicle id="car16" x="55.20" y="-111.46" type="DEFAULT_VEHTYPE" speed="6.06"/>
        <vehicle id="car17" x="61.60" y="48.51" type="DEFAULT_VEHTYPE" speed="7.57"/>
        <vehicle id="car18" x="58.40" y="-44.74" type="DEFAULT_VEHTYPE" speed="14.50"/>
        <vehicle id="car19" x="-50.55" y="-24.80" type="DEFAULT_VEHTYPE" speed="13.35"/>
        <vehicle id="car20" x="61.57" y="-95.20" type="DEFAULT_VEHTYPE" speed="9.15"/>
        <vehicle id="truck3" x="52.25" y="-21.22" type="truck_truck" speed="2.74"/>
        <vehicle id="truck4" x="79.36" y="-95.20" type="truck_truck" speed="8.16"/>
        <person id="walker0" x="-12.64" y="58.97" type="DEFAULT_PEDTYPE" speed="1.07"/>
    </timestep>
    <timestep time="83.50">
        <vehicle id="car15" x="-4.15" y="-101.60" type="DEFAULT_VEHTYPE" speed="12.49"/>
        <vehicle id="car16" x="55.20" y="-114.78" type="DEFAULT_VEHTYPE" speed="7.05"/>
        <vehicle id="car17" x="61.28" y="51.81" type="DEFAULT_VEHTYPE" speed="6.74"/>
        <vehicle id="car18" x="58.40" y="-52.02" type="DEFAULT_VEHTYPE" speed="14.54"/>
        <vehicle id="car19" x="-44.55" y="-24.80" type="DEFAULT_VEHTYPE" speed="11.10"/>
        <vehicle id="car20" x="56.69" y="-95.20" type="DEFAULT_VEHTYPE" speed="10.17"/>
        <vehicle id="truck3" x="53.75" y="-21.01" type="truck_truck" speed="3.21"/>
        <vehicle id="truck4" x="75.88" y="-95.20" type="truck_truck" speed="6.18"/>
        <person id="walker0" x="-12.64" y="58.41" type="DEFAULT_PEDTYPE" speed="1.21"/>
    </timestep>
    <timestep time="84.00">
        <vehicle id="car15" x="2.41" y="-101.60" type="DEFAULT_VEHTYPE" speed="13.53"/>
        <vehicle id="car16" x="55.20" y="-118.63" type="DEFAULT_VEHTYPE" speed="8.11"/>
        <vehicle id="car17" x="60.51" y="55.42" type="DEFAULT_VEHTYPE" speed="7.92"/>
        <vehicle id="car18" x="58.40" y="-59.30" type="DEFAULT_VEHTYPE" speed="14.61"/>
        <vehicle id="car19" x="-39.68" y="-24.80" type="DEFAULT_VEHTYPE" speed="8.85"/>
        <vehicle id="car20" x="51.30" y="-95.20" type="DEFAULT_VEHTYPE" speed="11.17"/>
        <vehicle id="car21" x="-124.90" y="55.20" type="DEFAULT_VEHTYPE" speed="10.80"/>
        <vehicle id="truck3" x="55.41" y="-20.52" type="truck_truck" speed="3.72"/>
        <vehicle id="truck4" x="73.39" y="-95.20" type="truck_truck" speed="4.18"/>
        <person id="walker0" x="-12.64" y="57.87" type="DEFAULT_PEDTYPE" speed="1.00"/>
    </timestep>
    <timestep time="84.50">
        <vehicle id="car15" x="9.45" y="-101.60" type="DEFAULT_VEHTYPE" speed="14.51"/>
        <vehicle id="car16" x="55.20" y="-122.98" type="DEFAULT_VEHTYPE" speed="9.08"/>
        <vehicle id="car17" x="58.19" y="58.85" type="DEFAULT_VEHTYPE" speed="8.49"/>
        <vehicle id="car18" x="58.40" y="-66.56" type="DEFAULT_VEHTYPE" speed="14.48"/>
        <vehicle id="car19" x="-35.92" y="-24.80" type="DEFAULT_VEHTYPE" speed="6.60"/>
        <vehicle id="car20" x="45.38" y="-95.20" type="DEFAULT_VEHTYPE" speed="12.24"/>
        <vehicle id="car21" x="-119.96" y="55.20" type="DEFAULT_VEHTYPE" speed="8.99"/>
        <vehicle id="truck3" x="57.13" y="-19.48" type="truck_truck" speed="4.23"/>
        <vehicle id="truck4" x="71.89" y="-95.20" type="truck_truck" speed="2.18"/>
        <person id="walker0" x="-12.64" y="57.29" type="DEFAULT_PEDTYPE" speed="1.20"/>
    </timestep>
    <timestep time="85.00">
        <vehicle id="car15" x="16.89" y="-101.60" type="DEFAULT_VEHTYPE" speed="14.91"/>
        <vehicle id="car16" x="55.20" y="-127.80" type="DEFAULT_VEHTYPE" speed="10.00"/>
        <vehicle id="car17" x="54.84" y="60.85" type="DEFAULT_VEHTYPE" speed="7.02"/>
        <vehicle id="car18" x="58.40" y="-73.72" type="DEFAULT_VEHTYPE" speed="13.84"/>
        <vehicle id="car19" x="-32.87" y="-24.80" type="DEFAULT_VEHTYPE" speed="6.48"/>
        <vehicle id="car20" x="38.98" y="-95.20" type="DEFAULT_VEHTYPE" speed="13.19"/>
        <vehicle id="car21" x="-116.14" y="55.20" type="DEFAULT_VEHTYPE" speed="6.74"/>
        <vehicle id="truck3" x="58.88" y="-18.13" type="truck_truck" speed="4.73"/>
        <vehicle id="truck4" x="71.40" y="-95.20" type="truck_truck" speed="0.18"/>
        <person id="walker0" x="-12.64" y="56.75" type="DEFAULT_PEDTYPE" speed="1.01"/>
    </timestep>
    <timestep time="85.50">
        <vehicle id="car15" x="24.35" y="-101.60" type="DEFAULT_VEHTYPE" speed="14.90"/>
        <vehicle id="car17" x="51.60" y="61.31" type="DEFAULT_VEHTYPE" speed="6.93"/>
        <vehicle id="car18" x="58.40" y="-79.99" type="DEFAULT_VEHTYPE" speed="11.64"/>
        <vehicle id="car19" x="-29.48" y="-24.93" type="DEFAULT_VEHTYPE" speed="6.61"/>
        <vehicle id="car20" x="32.05" y="-95.20" type="DEFAULT_VEHTYPE" speed="14.25"/>
        <vehicle id="car21" x="-113.23" y="55.20" type="DEFAULT_VEHTYPE" speed="5.91"/>
        <vehicle id="truck3" x="60.17" y="-15.99" type="truck_truck" speed="5.16"/>
        <vehicle id="truck4" x="71.40" y="-95.20" type="truck_truck" speed="0.00"/>
        <person id="walker0" x="-12.64" y="56.17" type="DEFAULT_PEDTYPE" speed="1.17"/>
    </timestep>
    <timestep time="86.00">
        <vehicle id="car15" x="31.15" y="-101.60" type="DEFAULT_VEHTYPE" speed="12.70"/>
        <vehicle id="car17" x="47.82" y="61.92" type="DEFAULT_VEHTYPE" speed="7.99"/>
        <vehicle id="car18" x="58.40" y="-85.14" type="DEFAULT_VEHTYPE" speed="9.40"/>
        <vehicle id="car19" x="-26.48" y="-26.03" type="DEFAULT_VEHTYPE" speed="6.51"/>
        <vehicle id="car20" x="24.63" y="-95.20" type="DEFAULT_VEHTYPE" speed="15.23"/>
        <vehicle id="car21" x="-110.01" y="55.14" type="DEFAULT_VEHTYPE" speed="6.23"/>
        <vehicle id="truck3" x="61.05" y="-13.47" type="truck_truck" speed="5.59"/>
        <vehicle id="truck4" x="71.40" y="-95.20" type="truck_truck" speed="0.00"/>
        <person id="walker0" x="-12.64" y="55.60" type="DEFAULT_PEDTYPE" speed="1.07"/>
    </timestep>
    <timestep time="86.50">
        <vehicle id="car15" x="36.84" y="-101.60" type="DEFAULT_VEHTYPE" speed="10.50"/>
        <vehicle id="car17" x="43.54" y="62.45" type="DEFAULT_VEHTYPE" speed="8.97"/>
        <vehicle id="car18" x="58.40" y="-89.16" type="DEFAULT_VEHTYPE" speed="7.15"/>
        <vehicle id="car19" x="-25.02" y="-28.85" type="DEFAULT_VEHTYPE" speed="6.58"/>
        <vehicle id="car20" x="17.01" y="-95.20" type="DEFAULT_VEHTYPE" speed="15.25"/>
        <vehicle id="car21" x="-107.09" y="54.34" type="DEFAULT_VEHTYPE" speed="6.19"/>
        <vehicle id="truck3" x="61.46" y="-10.55" type="truck_truck" speed="6.10"/>
        <vehicle id="truck4" x="71.40" y="-95.20" type="truck_truck" speed="0.00"/>
        <person id="walker0" x="-12.64" y="55.05" type="DEFAULT_PEDTYPE" speed="1.11"/>
    </timestep>
    <timestep time="87.00">
        <vehicle id="car15" x="41.41" y="-101.60" type="DEFAULT_VEHTYPE" speed="8.25"/>
        <vehicle id="car17" x="38.78" y="62.99" type="DEFAULT_VEHTYPE" speed="9.88"/>
        <vehicle id="car18" x="58.81" y="-92.46" type="DEFAULT_VEHTYPE" speed="7.03"/>
        <vehicle id="car19" x="-24.80" y="-32.19" type="DEFAULT_VEHTYPE" speed="7.04"/>
        <vehicle id="car20" x="10.01" y="-95.20" type="DEFAULT_VEHTYPE" speed="13.13"/>
        <vehicle id="car21" x="-105.15" y="52.04" type="DEFAULT_VEHTYPE" speed="6.18"/>
        <vehicle id="truck3" x="62.03" y="-7.40" type="truck_truck" speed="6.50"/>
        <vehicle id="truck4" x="71.40" y="-95.20" type="truck_truck" speed="0.00"/>
        <person id="walker0" x="-12.64" y="54.49" type="DEFAULT_PEDTYPE" speed="1.12"/>
    </timestep>
    <timestep time="87.50">
        <vehicle id="car15" x="44.87" y="-101.60" type="DEFAULT_VEHTYPE" speed="6.01"/>
        <vehicle id="car17" x="33.50" y="63.52" type="DEFAULT_VEHTYPE" speed="10.94"/>
        <vehicle id="car18" x="59.91" y="-96.11" type="DEFAULT_VEHTYPE" speed="8.22"/>
        <vehicle id="car19" x="-24.80" y="-36.02" type="DEFAULT_VEHTYPE" speed="8.10"/>
        <vehicle id="car20" x="4.11" y="-95.20" type="DEFAULT_VEHTYPE" speed="10.90"/>
        <vehicle id="car21" x="-104.80" y="48.95" type="DEFAULT_VEHTYPE" speed="6.46"/>
        <vehicle id="truck3" x="62.56" y="-4.00" type="truck_truck" speed="6.97"/>
        <vehicle id="truck4" x="71.36" y="-95.20" type="truck_truck" speed="0.26"/>
        <person id="walker0" x="-12.64" y="53.93" type="DEFAULT_PEDTYPE" speed="1.16"/>
    </timestep>
    <timestep time="88.00">
        <vehicle id="car15" x="47.91" y="-101.60" type="DEFAULT_VEHTYPE" speed="6.60"/>
        <vehicle id="car17" x="27.75" y="64.05" type="DEFAULT_VEHTYPE" speed="11.87"/>
        <vehicle id="car18" x="62.64" y="-99.35" type="DEFAULT_VEHTYPE" speed="8.68"/>
        <vehicle id="car19" x="-24.80" y="-40.34" type="DEFAULT_VEHTYPE" speed="9.03"/>
        <vehicle id="car20" x="-0.67" y="-95.20" type="DEFAULT_VEHTYPE" speed="8.67"/>
        <vehicle id="car21" x="-104.80" y="45.41" type="DEFAULT_VEHTYPE" speed="7.41"/>
        <vehicle id="car22" x="-95.20" y="-124.90" type="DEFAULT_VEHTYPE" speed="10.80"/>
        <vehicle id="truck3" x="63.09" y="-0.36" type="truck_truck" speed="7.47"/>
        <vehicle id="truck4" x="71.04" y="-95.20" type="truck_truck" speed="0.91"/>
        <person id="walker0" x="-12.64" y="53.38" type="DEFAULT_PEDTYPE" speed="1.15"/>
    </timestep>
    <timestep time="88.50">
        <vehicle id="car15" x="51.44" y="-101.60" type="DEFAULT_VEHTYPE" speed="6.83"/>
        <vehicle id="car17" x="21.55" y="64.59" type="DEFAULT_VEHTYPE" speed="12.72"/>
        <vehicle id="car18" x="65.92" y="-100.96" type="DEFAULT_VEHTYPE" speed="6.50"/>
        <vehicle id="car19" x="-24.80" y="-45.14" type="DEFAULT_VEHTYPE" speed="9.93"/>
        <vehicle id="car20" x="-4.33" y="-95.20" type="DEFAULT_VEHTYPE" speed="6.42"/>
        <vehicle id="car21" x="-104.80" y="41.40" type="DEFAULT_VEHTYPE" speed="8.41"/>
        <vehicle id="car22" x="-95.20" y="-119.32" type="DEFAULT_VEHTYPE" speed="10.99"/>
        <vehicle id="truck3" x="63.63" y="3.51" type="truck_truck" speed="7.95"/>
        <vehicle id="truck4" x="70.39" y="-95.20" type="truck_truck" speed="1.56"/>
        <person id="walker0" x="-12.64" y="52.84" type="DEFAULT_PEDTYPE" speed="1.09"/>
    </timestep>
    <timestep time="89.00">
        <vehicle id="car15" x="54.72" y="-101.60" type="DEFAULT_VEHTYPE" speed="6.78"/>
        <vehicle id="car17" x="15.21" y="64.80" type="DEFAULT_VEHTYPE" speed="12.69"/>
        <vehicle id="car18" x="69.17" y="-101.42" type="DEFAULT_VEHTYPE" speed="7.09"/>
        <vehicle id="car19" x="-24.80" y="-50.38" type="DEFAULT_VEHTYPE" speed="10.84"/>
        <vehicle id="car20" x="-6.86" y="-95.20" type="DEFAULT_VEHTYPE" speed="4.17"/>
        <vehicle id="car21" x="-104.80" y="36.91" type="DEFAULT_VEHTYPE" speed="9.34"/>
        <vehicle id="car22" x="-95.20" y="-114.50" type="DEFAULT_VEHTYPE" speed="8.74"/>
        <vehicle id="truck3" x="64.16" y="7.64" type="truck_truck" speed="8.42"/>
        <vehicle id="truck4" x="69.46" y="-95.20" type="truck_truck" speed="2.06"/>
        <person id="walker0" x="-12.65" y="52.80" type="DEFAULT_PEDTYPE" speed="1.11"/>
    </timestep>
    <timestep time="89.50">
        <vehicle id="car15" x="58.35" y="-101.60" type="DEFAULT_VEHTYPE" speed="7.52"/>
        <vehicle id="car17" x="8.86" y="64.80" type="DEFAULT_VEHTYPE" speed="12.66"/>
        <vehicle id="car18" x="73.01" y="-101.60" type="DEFAULT_VEHTYPE" speed="8.06"/>
        <vehicle id="car19" x="-24.80" y="-56.07" type="DEFAULT_VEHTYPE" speed="11.79"/>
        <vehicle id="car20" x="-8.28" y="-95.20" type="DEFAULT_VEHTYPE" speed="1.93"/>
        <vehicle id="car21" x="-104.80" y="31.90" type="DEFAULT_VEHTYPE" speed="10.48"/>
        <vehicle id="car22" x="-95.20" y="-110.80" type="DEFAULT_VEHTYPE" speed="6.50"/>
        <vehicle id="truck3" x="64.69" y="12.00" type="truck_truck" speed="8.91"/>
        <vehicle id="truck4" x="68.27" y="-95.20" type="truck_truck" speed="2.53"/>
        <person id="walker0" x="-12.91" y="52.30" type="DEFAULT_PEDTYPE" speed="1.19"/>
    </timestep>
    <timestep time="90.00">
        <vehicle id="car15" x="62.32" y="-101.60" type="DEFAULT_VEHTYPE" speed="8.21"/>
        <vehicle id="car17" x="3.16" y="64.80" type="DEFAULT_VEHTYPE" speed="10.51"/>
        <vehicle id="car18" x="77.31" y="-101.60" type="DEFAULT_VEHTYPE" speed="9.00"/>
        <vehicle id="car19" x="-24.80" y="-62.31" type="DEFAULT_VEHTYPE" speed="12.89"/>
        <vehicle id="car20" x="-8.60" y="-95.20" type="DEFAULT_VEHTYPE" speed="0.01"/>
        <vehicle id="car21" x="-104.80" y="26.40" type="DEFAULT_VEHTYPE" speed="11.35"/>
        <vehicle id="car22" x="-94.79" y="-107.85" type="DEFAULT_VEHTYPE" speed="6.38"/>
        <vehicle id="truck3" x="64.80" y="16.60" type="truck_truck" speed="9.40"/>
        <vehicle id="truck4" x="66.86" y="-95.20" type="truck_truck" speed="3.00"/>
        <person id="walker0" x="-13.16" y="51.81" type="DEFAULT_PEDTYPE" speed="1.08"/>
    </timestep>
</fcd-export>
